"""The kernel host, in one real kernel that the tests share."""

import json

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from support.kernels import Kernel

SETUP = """
import json, time
from IPython.core.magic import no_var_expand
from nbcrew.host import current_host, install
install(get_ipython()); install(get_ipython())
echo = no_var_expand(lambda *parts: print(json.dumps(parts)))
get_ipython().register_magic_function(echo, "cell", "agent")
get_ipython().register_magic_function(echo, "line", "delegate")
"""
SNAPSHOT = "s = current_host().notebook(); print(json.dumps(vars(s), default=str))"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("kernel"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
        assert kernel.run(SETUP).error is None
    yield kernel
    kernel.close()


def printed(kernel, code, **options):
    result = kernel.run(code, **options)
    assert result.error is None, result.text
    return json.loads(result.text.splitlines()[-1])


@pytest.mark.parametrize(
    ("typed", "received"),
    [
        ("%%agent analyst df", ["analyst df", "\n"]),
        ("%%agent\n>>> f({x})\n... $5?", ["", ">>> f({x})\n... $5?\n"]),
        ("%delegate analyst why?", ["analyst why?"]),
        ("if True:\n    a = %delegate analyst why df?", ["analyst why df?"]),
    ],
)
def test_prose_reaches_the_magics_as_typed(shared, typed, received):
    assert printed(shared, typed) == received


def test_help_and_strings_are_left_alone(shared):
    assert shared.run("len?").reply["payload"][0]["source"] == "page"
    assert shared.run('print("""\n%delegate why?\n""")').text == "%delegate why?"


def test_attended_follows_the_request(shared):
    code = "print(json.dumps(current_host().attended))"
    assert printed(shared, code, allow_stdin=True) is True
    assert printed(shared, code) is False


def test_variables_are_the_users_own(shared):
    names = printed(shared, "mine = _hidden = 1; print(json.dumps([*current_host().variables()]))")
    assert "mine" in names
    assert not {"_hidden", "In", "Out", "exit", "get_ipython", "open"} & set(names)


def test_a_question_is_answered_or_runs_out_of_time(shared):
    code = "print(json.dumps(current_host().ask('Sure? ', {})))"
    assert printed(shared, code.format(60), answers=["yes"]) == "yes"
    assert printed(shared, code.format(0.1), allow_stdin=True) is None
    assert printed(shared, code.format(600)) is None


def test_run_cell_shows_and_returns_its_outputs(shared):
    result = shared.run("cell = current_host().run_cell('print(1); display(2); 3')")
    assert result.text.split() == ["1", "2", "3"]
    outputs = printed(shared, "print(json.dumps(cell['outputs']))")
    assert [o["output_type"] for o in outputs] == ["stream", "display_data", "execute_result"]
    assert shared.run("cell = current_host().run_cell('3;')").text == ""


def test_a_failure_in_run_cell_is_an_output(shared):
    result = shared.run("cell = current_host().run_cell('1 / 0')")
    assert result.error is None
    assert "ZeroDivisionError" in result.text
    assert printed(shared, "print(json.dumps(cell['outputs']))")[0]["evalue"] == "division by zero"


def test_run_live_changes_the_namespace_and_shows_nothing(shared):
    code = "made = 4\nprint('a')\ndisplay('b')\n%pwd\nmade + 1"
    assert shared.run(f"cell = current_host().run_live({code!r})").outputs == []
    made, outputs = printed(shared, "print(json.dumps([made, cell['outputs']]))")
    assert made == 4
    assert [o.get("text") or o["data"]["text/plain"] for o in outputs] == ["a\n", "'b'", "5"]


def test_the_last_error_outlives_our_own_errors(shared):
    shared.run("{}['gone']")
    shared.run("from nbcrew.errors import InputError; raise InputError('typo')")
    source, traceback = printed(shared, "print(json.dumps(current_host().last_error()))")
    assert source == "{}['gone']"
    assert traceback.endswith("KeyError: 'gone'")
    assert "ipykernel_" not in traceback
    assert "interactiveshell" not in traceback


def test_history_has_displays_but_no_cards(shared):
    shared.run(
        "display({'image/png': b'png'}, raw=True)\n"
        "display({'text/plain': 'memo', 'application/vnd.nbcrew.trace+json': {}}, raw=True)"
    )
    snapshot = printed(shared, SNAPSHOT)
    assert snapshot["source"] == "the kernel's history"
    assert snapshot["cells"][snapshot["current"]]["source"] == SNAPSHOT
    outputs = snapshot["cells"][snapshot["current"] - 1]["outputs"]
    assert [output["data"] for output in outputs] == [{"image/png": "cG5n"}]


def test_a_click_arrives_once_during_the_cell_and_queued_cells_still_run(shared):
    code = "import ipywidgets; b = ipywidgets.Button(); clicks = []; b.on_click(clicks.append)"
    button = printed(shared, code + "; print(json.dumps(b.model_id))")
    waiting = shared.start(
        "host = current_host()\n"
        "with host.listening() as heard:\n"
        "    print(heard, flush=True)\n"
        "    while not clicks: host.pump(); time.sleep(0.01)"
    )
    assert shared.wait(waiting, until=lambda result: result.text).text == "True"
    queued = shared.start("print(len(clicks))")
    shared.send_to_widget(button, {"event": "click"})
    assert shared.wait(queued).text == "1"
    shared.send_to_widget(button, {"event": "click"})
    assert printed(shared, "print(len(clicks))") == 2


def test_a_silent_front_end_falls_back_and_leaves_no_widget(shared):
    shared.run("import nbcrew.host.frontend as f; f.PATIENCE = 0.1")
    result = shared.run(SNAPSHOT, metadata={"cellId": "a", "deletedCells": []})
    assert json.loads(result.text)["source"] == "the kernel's history"
    kinds = [message["msg_type"] for message in result.messages]
    assert kinds.count("comm_open") == kinds.count("comm_close") > 0


def test_without_a_front_end_one_cell_is_offered(shared):
    result = shared.run("current_host().insert_cells(['a', 'b'])", allow_stdin=True)
    assert result.reply["payload"][0]["text"] == "a\n\nb"


def test_an_unnamed_notebook_is_found_and_an_error_before_loading_is_kept(kernel, project):
    sources = ["int('x')", SETUP, SNAPSHOT]
    cells = [new_markdown_cell("# Title"), *map(new_code_cell, [*sources, "below"])]
    nbformat.write(new_notebook(cells=cells), project / "mine.ipynb")
    nbformat.write(new_notebook(cells=[new_code_cell(SNAPSHOT)]), project / "other.ipynb")
    (project / "broken.ipynb").write_text("[")
    snapshot = json.loads([kernel.run(source) for source in sources][-1].text)
    assert snapshot["path"] == str(project / "mine.ipynb")
    assert (snapshot["cells"][0]["source"], snapshot["current"]) == ("# Title", 3)
    assert printed(kernel, "print(json.dumps(current_host().last_error()))")[0] == "int('x')"


def test_under_nbclient_markdown_is_read_and_a_second_run_is_replayed(server, project):
    server.add("It holds.")
    sources = [
        "print('early')\n%load_ext nbcrew",
        "print('shown')",
        "%%agent analyst --cells above",
    ]
    cells = [new_markdown_cell("A claim"), *map(new_code_cell, sources)]
    notebook = new_notebook(cells=cells)
    for _ in range(2):
        nbformat.write(notebook, project / "report.ipynb")
        NotebookClient(notebook, kernel_name="python3").execute()
    (request,) = server.requests
    assert all(text in json.dumps(request) for text in ("A claim", "shown"))
    assert "widgets" not in notebook.metadata
