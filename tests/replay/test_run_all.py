"""Run All, save, and Run All again in a new kernel: real kernels, workers and litellm."""

import itertools
import re
import threading

import nbformat
from support.conversations import last, results, system, text_of, write_agent

from nbcrew.testing import call

DATA = """\
import warnings
import numpy as np, pandas as pd, matplotlib.pyplot as plt, statsmodels.formula.api as smf
df = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
df["g"] = list("abcd") * 10
tags = {f"tag {n}" for n in range(30)}
fit = smf.ols("y ~ x", df).fit()"""
SHOWN = """\
print(fit.summary2(), tags, np.random.default_rng(0))
%time plt.plot(df.x)
warnings.warn("Careful")
fit.summary()"""
# What the agent runs, by task, and something that its output must hold.
CODE = {
    "summary": ("print(fit.summary(), fit.summary2())", "OLS Regression Results"),
    "set": ("print(tags, set(df.g), [*{'p', 'q', 'r', 's'}], object(), len)", "tag 29"),
    "sample": (
        "import random, tempfile\n"
        "print(np.random.rand(), random.random(), np.random.default_rng().random(), df.sample(3))\n"
        "print(tempfile.mkdtemp(), tempfile.NamedTemporaryFile().name)",
        "<temp>",
    ),
    "figure": ("plt.scatter(df.x, np.random.rand(40))", "[Figure 1]"),
    "error": ("fit.predict({'nothing': [1]})", "Error"),
}
CELLS = [
    DATA,
    SHOWN,
    "%%agent analyst fit df tags\nRun " + " ".join(CODE),
    "%%agent analyst --continue\nRun sample",
    "%%agent analyst --continue\nGo on",
    "%%agent analyst --continue\nGo on",
    "%%agent statistician --cells above\nLook around",
    "%%agent boss df\nAsk two",
    "%%agent boss\nAsk the same twice",
    "memo = %delegate quick,slow df 'Side by side'",
    "%delegate fact_checker memo 'Check it'",
    "import nbcrew\nnbcrew.map('quick', 'Sum it up', df.groupby('g'));",
    "%review",
]


class Crew:
    """Never says the same thing twice, and holds `slow` back until `quick` has been asked."""

    def __init__(self):
        self._said = itertools.count()
        self._quick_asked = threading.Event()

    def __call__(self, request):
        task = (
            last(request).rpartition("\n")[2] if request["messages"][-1]["role"] == "user" else ""
        )
        if task.startswith("Run "):
            return [call("run_python", code=CODE[name][0]) for name in task.split()[1:]]
        if task == "Look around":
            looks = ("read_notebook", "list_variables", "environment_info")
            return [*map(call, looks), call("inspect_variable", name="tags")]
        if task == "Ask two":
            return [call("delegate", agent=name, task="Help", context=["df"]) for name in BOTH]
        if task == "Ask the same twice":
            return [call("delegate", agent="quick", task="Your view?")] * 2
        if "You are quick" in system(request):
            self._quick_asked.set()
        elif "You are slow" in system(request):
            self._quick_asked.wait(60)
            threading.Event().wait(0.3)
        return (
            f"Noted, {re.sub('.', lambda digit: chr(97 + int(digit[0])), str(next(self._said)))}."
        )


BOTH = ("slow", "quick")  # replayed, they finish in this order


def run_all(kernel, sources):
    """As a front end does it, and saved with its cards."""
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [
        nbformat.v4.new_code_cell(source, id=f"cell-{n}") for n, source in enumerate(sources)
    ]
    if not (path := kernel.folder / "study.ipynb").exists():
        nbformat.write(notebook, path)
    ran = [kernel.run(c.source, True, metadata={"cellId": c.id}) for c in notebook.cells]
    for cell, result in zip(notebook.cells, ran, strict=True):
        cell.outputs = nbformat.from_dict(result.outputs)
    nbformat.write(notebook, path)
    return ran


def test_a_second_run_all_in_a_new_kernel_is_free(server, kernel, project, monkeypatch):
    for name in BOTH:
        write_agent(project, name, tools=[])
    write_agent(project, "boss", tools=[], delegates=BOTH)
    server.respond = Crew()
    cells = ["%load_ext nbcrew", *CELLS]
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    first = run_all(kernel, cells)
    assert [result.error for result in first] == [None] * len(cells)
    for output, (_, wanted) in zip(results(server.requests[1]), CODE.values(), strict=True):
        assert wanted in output
    tasks = [[text_of(each) for each in request["messages"]] for request in server.requests]
    assert max(each.count("Go on") for each in tasks) == 2
    views = next(
        results(r) for r in server.requests[::-1] if "Your view?" in str(r["messages"][2:])
    )
    assert len({view.rpartition("\n")[2] for view in views}) == 2

    kernel.restart()
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    monkeypatch.delenv("OPENAI_API_KEY")
    asked = len(server.requests)
    kernel.run(cells[1], metadata={"cellId": "cell-1"})  # shifts every execution count
    # Any wait for litellm is now an error.
    kernel.client.execute("__import__('sys').modules['litellm'] = None", silent=True)
    second = run_all(kernel, cells)
    assert {c: r.text for c, r in zip(cells, second, strict=True) if r.error} == {}
    assert len(server.requests) == asked
    for before, after in zip(first[3:], second[3:], strict=True):
        assert "Replayed from a recording" in after.text
        assert re.findall(r"Noted, \w+", after.text) == re.findall(r"Noted, \w+", before.text)


def test_a_change_is_bought_from_there_on_and_named(server, kernel, monkeypatch):
    def respond(request):
        return f"It is {last(request)}" if results(request) else call("run_python", code="hidden")

    server.respond = respond
    monkeypatch.setenv("NBCREW_MODEL", "openai/gpt-4o")
    cell = "%%agent analyst shown --max-cost 1 {}\nHow much?"

    def ask(set_up="", options=""):
        kernel.run(set_up)
        before = len(server.requests)
        return kernel.run(cell.format(options)).text, len(server.requests) - before

    assert ask("%load_ext nbcrew\nshown, hidden = [1], 41")[1] == 2
    text, bought = ask("hidden = 42")
    assert bought == 1
    assert "It is 42" in text and "step 1 changed" in text and "1 of 2 replies replayed" in text
    text, bought = ask("shown = [2]")
    assert bought == 2 and "shown changed" in text
    assert ask(options="--fresh")[1] == 2
    assert ask("%env NBCREW_REPLAY=off")[1] == 2

    kernel.restart()
    text, bought = ask(
        "import sys; sys.modules['litellm'] = None\n%load_ext nbcrew\nshown = [2]\nhidden = 42"
    )
    assert re.search(
        r"recording of \d{4}-\d\d-\d\d \d\d:\d\d, which saved 240 tokens and \$0", text
    )
    text, bought = ask("hidden = 43\n%env NBCREW_REPLAY=only")
    assert bought == 0 and "NBCREW_REPLAY is `only`" in text and "step 1 changed" in text


def test_continue_follows_the_notebook_as_it_is_now(server, kernel):
    """papermill and nbval send no cell ids."""
    server.respond = lambda request: "Noted."
    for opening in ("Old question", "New question"):
        kernel.restart()
        cells = ["%load_ext nbcrew", f"%%agent analyst --tools variables\n{opening}"]
        cells += ["%%agent analyst --continue\nGo on"] * 2
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        nbformat.write(notebook, "study.ipynb")
        assert {kernel.run(cell).error for cell in cells} == {None}
        said = [text_of(each) for each in server.requests[-1]["messages"][1::2]]
        assert said == [opening, "Go on", "Go on"]
