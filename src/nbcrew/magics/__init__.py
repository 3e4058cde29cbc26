"""The magics. Loading them is quick: the rest of nbcrew is imported in the background."""

import threading
from importlib import import_module
from inspect import cleandoc
from typing import Any

from IPython.core.magic import no_var_expand

from nbcrew.host import current_host, install
from nbcrew.magics.line import split
from nbcrew.magics.syntax import OWN_FLAGS, help_of


def agent(line: str, cell: str) -> None:
    """Hand a task to an agent.

        %%agent [NAME] [CONTEXT...] ["task"] [options]

    The body is the task. With a quoted task or --run, the body is a cell sent for review.
    With no task, the agent does its usual job. With no NAME, `lead` picks the specialists.
    CONTEXT is variables, dotted names, Runs and paths.

        %%agent statistician penguins fit
        Does bill depth really fall with bill length?
    """
    _commands().agent(line, cell)


def delegate(line: str) -> Any:
    """Hand a task to one agent, or to several side by side, and return the Run.

        %delegate [NAME[,NAME...]] [CONTEXT...] "task" [options]

    A Run in CONTEXT brings its whole memo.

        a = %delegate statistician fit "Reproduce the estimates."
        %delegate fact_checker a --cells above "Which claims survive?"
    """
    return _commands().delegate(line)


def task(line: str) -> Any:
    """Run a task file, with each {{ key }} filled in.

    %task FILE [CONTEXT...] [key=text key={expression}...] [options]
    """
    return _commands().task(line)


def review(line: str) -> Any:
    """Audit the cells above, or an .ipynb, .qmd or .md file, then have three agents review it.

    %review [FILE] [options]
    """
    return _commands().review(line)


def agents(line: str) -> None:
    """List the agents, with their source, model, tools and any problem in their files.

    %agents show|new|edit|reset NAME
    %agents import PATH | graph | tools | runs | trace RUN | trust | doctor
    """
    from nbcrew.api.agents import agents_command

    agents_command(split(line), current_host())


_MAGICS = {"%%agent": agent, "%delegate": delegate, "%task": task, "%review": review}
for _name in OWN_FLAGS:
    _MAGICS[_name].__doc__ = f"{cleandoc(_MAGICS[_name].__doc__ or '')}\n{help_of(_name)}"


def load_ipython_extension(shell: Any) -> None:
    for name, magic in {**_MAGICS, "%agents": agents}.items():
        kind = "cell" if name.startswith("%%") else "line"
        shell.register_magic_function(no_var_expand(magic), kind)
        shell.set_hook("complete_command", _complete, str_key=name)
    install(shell)
    threading.Thread(target=_warm_up, name="nbcrew-import", daemon=True).start()


def _commands() -> Any:
    return import_module("nbcrew.magics.commands")


def _complete(shell: Any, event: Any) -> list[str]:
    from nbcrew.magics.completion import complete

    return complete(shell, event)


def _warm_up() -> None:
    _commands()
    import_module("nbcrew.models").warm_up()
