"""`%agents doctor`: what would stop a run, found without sending anything to a model."""

from __future__ import annotations

from nbcrew import models
from nbcrew.api.agents import Command
from nbcrew.definitions import Catalog, ModelChoice
from nbcrew.display.listing import Row, Table
from nbcrew.errors import NbcrewError
from nbcrew.runtime.background import result_of
from nbcrew.worker import Worker


def doctor_command(command: Command) -> None:
    catalog, settings = command.catalog, command.catalog.settings
    files = [str(layer.document.path) for layer in settings.layers if layer.document]
    disabled = [agent for agent in catalog.agents.values() if agent.problems]
    waiting = [each for each in catalog.requests()[0] if not catalog.consent.trusts(each)]
    keys = [label for label, choice in models.offers() if choice.provider != "local"]
    rows = [
        Row(["Project", str(catalog.project)]),
        Row(["Your folder", str(catalog.home)]),
        Row(["Settings", ", ".join(files) or "no file"], settings.problems + settings.notices),
        Row(
            ["Agents", f"{len(catalog.agents) - len(disabled)} enabled, {len(disabled)} disabled"],
            [agent.problems[0] for agent in disabled],
        ),
        Row(
            ["Trust", "run %agents trust to agree" if waiting else "nothing waits"],
            [f"The project asks to {request}." for request in waiting],
        ),
        *result_of(_models(catalog)),
        Row(["Keys", "; ".join(keys) or "none found for Anthropic, OpenAI or Gemini"]),
        result_of(_confinement(catalog)),
        Row(["Notebook", command.host.notebook().source]),
    ]
    command.show(Table(["Check", "Result"], rows))


async def _models(catalog: Catalog) -> list[Row]:
    choices: dict[ModelChoice, None] = {}
    refusals: dict[str, None] = {}
    for agent in (each for each in catalog.agents.values() if each.enabled):
        for subagent in (False, True):
            try:
                choices |= dict.fromkeys(catalog.model_choices(agent, subagent=subagent))
            except NbcrewError as error:
                refusals[str(error)] = None
    rows = [Row(["Model", "refused"], list(refusals))] if refusals else []
    for choice in choices:
        reason = await models.unavailable(choice)
        state = "ready" if choice.confirmed else "asks before its first use"
        rows.append(
            Row(
                ["Model", f"{choice}: {'unavailable' if reason else state}"],
                [reason] if reason else [],
            )
        )
    unset = "Set NBCREW_MODEL, or `model:` in nbcrew.md. `local` needs no key."
    return rows or [Row(["Model", "not set"], [unset])]


async def _confinement(catalog: Catalog) -> Row:
    worker = Worker(catalog.folder, catalog.project, variables={})
    try:
        worker.start()
        found = await worker.confinement()
    except NbcrewError as error:
        return Row(["Confinement", "the worker did not start"], [str(error)])
    finally:
        await worker.close()
    if found.proven:
        return Row(["Confinement", f"{found.level}, proven"])
    return Row(["Confinement", f"{found.level}: running code asks first"], [found.detail])
