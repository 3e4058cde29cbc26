import threading

import pytest
from support.conversations import everything, last, results, system

from nbcrew.testing import call


@pytest.fixture
def crew(server, kernel):
    assert not kernel.run("%load_ext nbcrew\nsmall = [1, 2, 3]").error
    return kernel


def cards(result):
    return [o for o in result.outputs if "text/html" in o.get("data", {})]


def test_forms_of_the_magics(crew, server):
    server.respond = lambda request: "Noted."
    typed = r"Is {small.pop()} over $5 in C:\new?"
    result = crew.run(f"%%agent analyst small --out r --tools variables\n{typed}")
    assert (result.error, len(cards(result))) == (None, 1)
    assert last(server.requests[-1]).endswith(typed)

    result = crew.run(f'%delegate fact_checker r --tools variables "{typed}"')
    assert len(result.outputs) == 1
    assert "Noted." in last(server.requests[-1])
    assert last(server.requests[-1]).endswith(typed)
    assert len(cards(crew.run("r"))) == 1

    crew.run('%%agent analyst made "Sound?" --run --tools variables\nmade = 6 * 7\nmade + 1')
    assert all(part in last(server.requests[-1]) for part in ("6 * 7", "42", "43"))

    crew.run("%%agent analyst small --tools variables\n")
    assert "usual job" in last(server.requests[-1])

    crew.run("1 / 0")
    crew.run("%%agent debugger --error --tools variables\n")
    assert "ZeroDivisionError" in last(server.requests[-1])

    crew.run("%%agent --tools agent\nHello")
    assert "- statistician: Reproduce" in system(server.requests[-1])
    assert "--max-turns" in str(crew.run("%%agent?").reply["payload"])
    run_id = crew.run("print(r.id)").text
    assert run_id in crew.run("%agents runs").text
    assert "Noted." in crew.run(f"%agents trace {run_id}").text


def test_bad_input_fails_the_cell_in_a_line(crew, server):
    for line, said in [
        ("statistican small", "Did you mean 'statistician'?"),
        ("analyst smal", "Did you mean 'small'?"),
        ("analyst --tools nope", "nope"),
    ]:
        result = crew.run(f"%%agent {line}\nHi")
        assert result.error and said in result.text and len(result.text.splitlines()) <= 2
    assert not server.requests


def test_completion(crew):
    for line, wanted in [
        ("%%agent stati", "%%agent statistician"),
        ("%delegate analyst sma", "%delegate analyst small"),
        ("%delegate analyst --max-tu", "%delegate analyst --max-turns"),
    ]:
        reply = crew.client.complete(line, reply=True)["content"]
        assert wanted in [line[: reply["cursor_start"]] + match for match in reply["matches"]]


def test_only_hides_other_variables_and_cells(crew, server):
    crew.run("other = 'PLANTED'")
    calls = [call("list_variables"), call("read_notebook"), call("run_python", code="other")]
    server.add(calls, "Nothing.")
    assert not crew.run("%%agent analyst small --only\nLook").error
    assert "small" in results(server.requests[1])[0]

    server.add(call("run_python", code="print(small)\nother"), "Nothing.")
    crew.run("small.append(4)")
    assert not crew.run("%%agent analyst --continue\nAgain").error
    assert "[1, 2, 3, 4]" in results(server.requests[-1])[-1]
    assert "PLANTED" not in everything(server)


def test_reproduce_uses_the_current_values(crew, server):
    server.add(call("run_python", code="sum(small)"), "Summed.")
    crew.run("%%agent analyst small --out r\nSum?")
    assert crew.run("small = [100]; print(r.reproduce()[0].now)").text == "100"


def test_an_interrupt_keeps_the_card_and_the_run(crew, server):
    release = threading.Event()
    server.respond = lambda request: release.wait(60) and "Late."
    result = crew.start("%%agent analyst --out r --tools variables\nHi")
    crew.wait(result, until=lambda _: server.requests)
    crew.interrupt()
    crew.wait(result)
    release.set()
    assert result.error == "RunError: analyst was interrupted."
    assert len(cards(result)) == 1
    assert crew.run("print(r.status)").text == "stopped"


def test_continue_repeats_and_replays_across_a_restart(crew, server):
    def respond(request):
        if request["messages"][-1]["role"] == "user" and "First" in last(request):
            return call("run_python", code="import random\nprint({'a', 'b', 'c'}, random.random())")
        return "Noted."

    server.respond = respond
    cells = ["small\nFirst", "--continue\nSecond", "--continue\nThird"]
    for cell in [*cells, cells[1]]:
        assert not crew.run(f"%%agent analyst {cell}").error
    assert [len(request["messages"]) for request in server.requests] == [2, 4, 6, 8]

    crew.restart()
    crew.run("%load_ext nbcrew\nsmall = [1, 2, 3]")
    for cell in [cells[2], *cells]:
        assert "replayed" in crew.run(f"%%agent analyst {cell}").text.lower()
    assert len(server.requests) == 4


def test_background_runs_are_steered_and_stopped(crew, server):
    release = threading.Event()
    server.respond = lambda request: release.wait(60) and f"Heard {last(request)}"
    line = '%delegate analyst --bg --tools variables "{}"'
    crew.run(f"a = {line.format('Aye')}\nb = {line.format('Bee')}", allow_stdin=True)
    crew.wait(crew.start("pass"), until=lambda _: len(server.requests) == 2)
    assert (
        crew.run("a.steer('Turn'); b.stop(); print(a.status, b.status)").text == "running stopped"
    )
    release.set()
    assert crew.run("print(a.wait().text)", allow_stdin=True).text == "Heard Turn"


def test_a_task_file_in_each_mode(crew, server, project):
    (project / "tasks").mkdir()
    (project / "tasks" / "greet.md").write_text("---\ntools: []\n---\nGreet {{ who }} {{ n }}.")
    server.respond = lambda request: "Greeted."
    assert not crew.run('%task greet small who="{{ n }}" n={len(small)}').error
    assert "Greet {{ n }} 3." in system(server.requests[0])
    assert "`small`" in system(server.requests[0])
    assert "who" in crew.run("%task greet n=1").error

    crew.run("%task greet who=a n=b --mode console", answers=["Again", ""])
    assert last(server.requests[-1]) == "Again"
    client = crew.run("c = %task greet who=a n=b --mode client\nprint(c.instructions)")
    assert client.text == "Greet a b."

    server.respond = lambda request: call("greet") if last(request) == "Use it" else "Greeted."
    crew.run("%task greet who=c n=d --mode tool")
    assert not crew.run('%delegate analyst --tools greet "Use it"').error
    assert "no user can answer" in system(server.requests[-2])
    assert "Greeted." in results(server.requests[-1])[0]
