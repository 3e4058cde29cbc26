"""`nbcrew ask`, `nbcrew chat` and `nbcrew task`."""

import re
from pathlib import Path

from nbcrew.flags import RUN_FLAGS, Parser, given


def talk(command: str, words: list[str]) -> int:
    parser = Parser(prog=f"nbcrew {command}")
    parser.add_argument("name", metavar="FILE" if command == "task" else "AGENT")
    if command == "ask":
        parser.add_argument("task", metavar='"task"')
    what = "files to send, and key=text" if command == "task" else "files to send"
    parser.add_argument("context", metavar="FILE", nargs="*", default=[], help=what)
    if command == "task":
        parser.add_argument("--mode", choices=("app", "console"), default="app")
    parser.add_argument("--continue", metavar="RUN", dest="earlier", help="go on from that run")
    parser.add_flags(RUN_FLAGS)
    parsed = parser.read(words)

    # Only now, so that --help and a mistyped option answer at once.
    from nbcrew.api.chat import chat
    from nbcrew.api.handing import Named
    from nbcrew.api.launch import Call, launch
    from nbcrew.api.task import run_task
    from nbcrew.host import ScriptHost
    from nbcrew.runtime.options import Options

    host = ScriptHost({})
    options = Options.checked(**given(parsed, RUN_FLAGS), continue_=parsed.earlier)
    # `data/year=2020/a.csv` is a file.
    pairs = [word for word in parsed.context if command == "task" and re.match(r"\w+=", word)]
    files = [Named(word, Path(word)) for word in parsed.context if word not in pairs]
    if command == "task":
        variables = dict(pair.split("=", 1) for pair in pairs)
        run_task(parsed.name, files, variables, parsed.mode, options, host)
    elif command == "chat":
        chat(Call([parsed.name], "", files, options, host=host))
    else:
        launch(Call(parsed.name.split(","), parsed.task, files, options, host=host)).wait()
    return 0
