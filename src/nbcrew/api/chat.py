"""A conversation at a prompt, for `nbcrew chat` and a task's `console` mode."""

import sys
from dataclasses import replace
from pathlib import Path

from nbcrew.api.launch import Call, launch
from nbcrew.api.run import Run
from nbcrew.errors import RunError


def chat(call: Call) -> Run | None:
    """Do the call's task, if it has one, then take turns until an empty line. The last run."""
    run = None
    while task := call.task or _typed():
        run = launch(replace(call, task=task))
        try:
            run.wait()
        except RunError as error:
            if not run._state.model:  # it never began, so there is nothing to go on from
                raise
            print(error, file=sys.stderr)
        options = replace(call.options, continue_=run, cells=None, error=False)
        # Files and memos are in the conversation by now. Variables are handed on, for its code.
        named = (each() if callable(each) else each for each in call.context)
        variables = [each for each in named if not isinstance(each.value, Run | Path)]
        call = replace(call, task="", context=variables, options=options, described=True)
    return run


def _typed() -> str:
    try:
        return input("You (an empty line ends the chat): ").strip()
    except (EOFError, KeyboardInterrupt, NotImplementedError):  # the last: a kernel with no stdin
        return ""
