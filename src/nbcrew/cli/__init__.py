"""The `nbcrew` command. Exit 0 is clean, 1 is findings of severity `error`, 2 is could not run."""

import sys
from collections.abc import Sequence

USAGE = """\
usage: nbcrew COMMAND [options]

  ask AGENT "task" [FILE...]   hand a task to an agent
  chat AGENT [FILE...]         talk to one agent
  review FILE...               audit and review .ipynb, .qmd and .md files
  task FILE [key=text...]      run a task file
  agents [SUBCOMMAND]          list, show, make and import agents; list stored runs
  doctor                       check models, keys and confinement

`nbcrew COMMAND --help` gives its options."""


def main(arguments: Sequence[str] | None = None) -> int:
    command, *words = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
        return 0
    from nbcrew.errors import NbcrewError

    try:
        return _run(command, words)
    except NbcrewError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 2
    except Exception:  # left alone it would exit with 1, which means findings
        import traceback

        traceback.print_exc()
        return 2


def _run(command: str, words: list[str]) -> int:
    if command == "--version":
        from nbcrew import __version__

        print(f"nbcrew {__version__}")
        return 0
    if command in ("agents", "doctor"):
        from nbcrew.api.agents import agents_command
        from nbcrew.host import ScriptHost

        return agents_command(words if command == "agents" else [command, *words], ScriptHost({}))
    if command == "review":
        from nbcrew.cli.review import review

        return review(words)
    if command in ("ask", "chat", "task"):
        from nbcrew.cli.ask import talk

        return talk(command, words)
    from nbcrew.errors import InputError, did_you_mean

    close = did_you_mean(command, ("ask", "chat", "review", "task", "agents", "doctor"))
    raise InputError(f"There is no command {command!r}.{close} See nbcrew --help")
