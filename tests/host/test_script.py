"""The hosts with no kernel: a plain script and terminal IPython."""

import json
import os
import subprocess
import sys

import pytest

from nbcrew.host import ScriptHost
from nbcrew.host.outputs import MAX_OUTPUTS, MAX_STREAM


def test_a_script_sees_its_own_globals_without_importing_ipython():
    code = (
        "import sys; from nbcrew.host import current_host; x = 1; host = current_host()\n"
        "print(host.variables()['x'], host.attended, host.ask('?', 60), 'IPython' in sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], input="yes\n", capture_output=True, text=True
    )
    assert run.stdout.split() == ["1", "False", "None", "False"]


def test_only_run_cell_shows_what_it_prints(capsys):
    host = ScriptHost({})
    hidden = host.run_live("x = 2\nprint('quiet')\nx * 3")["outputs"]
    host.run_cell("print('loud', x)")
    assert capsys.readouterr().out == "loud 2\n"
    assert (hidden[0]["text"], hidden[1]["data"]) == ("quiet\n", {"text/plain": "6"})


@pytest.mark.parametrize(
    ("code", "name"),
    [("1 / 0", "ZeroDivisionError"), ("def", "SyntaxError"), ("raise SystemExit", "SystemExit")],
)
def test_a_failure_is_an_error_output(code, name):
    (output,) = ScriptHost({}).run_live(code)["outputs"]
    assert output["ename"] == name
    assert "outputs.py" not in "".join(output["traceback"])


def test_a_flood_of_output_keeps_its_ends():
    host = ScriptHost({"sys": sys})
    (stream,) = host.run_live("for i in range(100_000): print(i)")["outputs"]
    assert len(stream["text"]) <= MAX_STREAM
    assert stream["text"].startswith("0\n") and stream["text"].endswith("99999\n")
    mixed = host.run_live("for i in range(999): print(i); print(i, file=sys.stderr)")["outputs"]
    assert (len(mixed), mixed[-1]["text"]) == (MAX_OUTPUTS, "998\n")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_question_in_a_terminal_is_answered_or_runs_out_of_time():
    code = "from nbcrew.host import ScriptHost as H; print(H().ask('', 60), H().ask('', 0.1))"
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"yes\n")
    run = subprocess.run([sys.executable, "-c", code], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert run.stdout.split() == [b"yes", b"None"]


def test_terminal_ipython_gives_its_history_without_memos():
    typed = [
        "import json; from nbcrew.host import *; install(get_ipython())",
        "get_ipython().register_magic_function(print, 'line', 'delegate')",
        "print('printed'); 6 * 7",
        "%delegate a memo",
        "print(json.dumps([cell['outputs'] for cell in current_host().notebook().cells[2:4]]))",
    ]
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner"]
    run = subprocess.run(command, input="\n".join(typed) + "\n", capture_output=True, text=True)
    (printed, result), memo = json.loads(run.stdout[run.stdout.index("[[") :].splitlines()[0])
    assert (printed["text"], result["data"], memo) == ("printed\n", {"text/plain": "42"}, [])
