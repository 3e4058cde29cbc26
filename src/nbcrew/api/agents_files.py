"""The subcommands that write: new, edit, reset, import and trust."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from nbcrew.api.agents import Command
from nbcrew.definitions import Catalog, editing
from nbcrew.definitions.importing import import_path
from nbcrew.definitions.places import shorten
from nbcrew.display.listing import Row, Table, Verbatim
from nbcrew.errors import InputError


def new_command(command: Command) -> None:
    name = command.argument
    path = editing.new_agent(command.catalog, name, "--user" in command.flags)
    command.show(f"Wrote {_short(command, path)}. Edit it, then try it with %%agent {name}.")


def edit_command(command: Command) -> None:
    catalog, host = command.catalog, command.host
    agent = catalog.find(command.argument)
    modes = editing.modes_for(catalog, agent)
    asked = [mode for mode in modes if f"--{mode}" in command.flags]
    if len(asked) == 1:
        path = editing.save(catalog, agent, {}, asked[0], "--user" in command.flags)
        command.show(f"Wrote {_short(command, path)}. Edit it there.")
    elif host.rich and host.attended:
        from IPython.display import display

        from nbcrew.display.agent_form import AgentForm

        display(AgentForm(catalog, agent, _known_models(catalog)).widget)
    elif agent.source and modes == ("edit",):
        command.show(f"Edit {_short(command, agent.source)}. The next run uses what you save.")
    else:
        choices = " or ".join(f"--{mode}" for mode in modes)
        raise InputError(f"The form needs a live notebook. Add {choices} to get a file to edit.")


def reset_command(command: Command) -> None:
    agent = command.catalog.find(command.argument)
    paths = editing.files_to_reset(command.catalog, agent)
    names = " and ".join(_short(command, path) for path in paths)
    if not (command.host.attended or "--yes" in command.flags):
        raise InputError(f"This would delete {names}, and nobody is here to ask. Add --yes.")
    if not command.confirm(f"Delete {names}?"):
        command.show("Nothing was deleted.")
        return
    for path in paths:
        path.unlink()
    command.show(f"Deleted {names}.")


def import_command(command: Command) -> int:
    source = Path(command.argument).expanduser().resolve()
    results = import_path(command.catalog, source)
    rows = [
        Row(
            [
                _short(command, each.target) if each.target else "-",
                each.outcome,
                shorten(each.source, source if source.is_dir() else source.parent),
            ],
            each.notes,
        )
        for each in results
    ]
    counts = Counter(each.outcome for each in results)
    total = ", ".join(f"{number} {outcome}" for outcome, number in counts.items())
    command.show(Table(["Copy", "Outcome", "Source"], rows), f"{total}.")
    return 2 if counts["skipped"] == len(results) else 0


def trust_command(command: Command) -> None:
    catalog, consent = command.catalog, command.catalog.consent
    if "--revoke" in command.flags:
        consent.trust(())
        command.show("This project is no longer trusted.")
        return
    requests, models = catalog.requests(
        [catalog.task(command.argument)] if command.argument else []
    )
    new = [request for request in requests if not consent.trusts(request)]
    new += [f"send data to {choice}" for choice in models]
    if not new:
        command.show("Nothing in this project waits for trust.")
        return
    command.show(Verbatim(f"The project {catalog.project} asks to", "\n".join(new)))
    # With nobody to ask, running the command is the answer: that is how CI agrees.
    if command.host.attended and not command.confirm("Trust it?"):
        command.show("Nothing was trusted.")
        return
    consent.trust(requests)
    for choice in models:
        catalog.remember_model(choice)
    command.show("Trusted, until one of these changes. `trust --revoke` takes it back.")


def _short(command: Command, path: Path) -> str:
    return shorten(path, command.catalog.project)


def _known_models(catalog: Catalog) -> list[str]:
    """For the picker: those in use here, then the chat models that litellm lists."""
    from nbcrew.models.library import load_litellm
    from nbcrew.runtime.background import result_of

    in_use = [
        c.choice.model for a in catalog.agents.values() for c in catalog.chooser.candidates(a)
    ]
    listed = [
        f"{provider}/{name.removeprefix(f'{provider}/')}"
        for name, facts in result_of(load_litellm()).model_cost.items()
        if facts.get("mode") == "chat"
        and (provider := facts.get("litellm_provider")) in ("anthropic", "gemini", "openai")
        and not name.startswith("ft:")
    ]
    permitted = filter(catalog.permits_model, [*in_use, "local", *sorted(listed)])
    return [*catalog.settings.aliases, *permitted]
