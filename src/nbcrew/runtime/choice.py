"""Which model a run uses. Data goes only where the user has said that it may."""

from nbcrew import models
from nbcrew.definitions import ModelChoice
from nbcrew.errors import InputError, ModelError
from nbcrew.events import Question
from nbcrew.runtime.job import Job
from nbcrew.runtime.thread import digest
from nbcrew.store import Store

NO_MODEL = (
    "No model is set. Set NBCREW_MODEL (`local` needs no key), put `model:` in nbcrew.md, "
    "or pass --model."
)


async def choose_model(job: Job) -> models.Model:
    tree, settings = job.tree, job.tree.catalog.settings
    sends = not tree.options.dry_run and settings.replay != "only"
    requested = None if job.delegated else tree.options.model
    inherited = job.parent.choice if job.parent else None
    choices = tree.catalog.model_choices(job.agent, requested, job.delegated, inherited)
    choice = await _first_available(choices, tree.store, sends)
    if choice is None or (sends and not choice.confirmed):
        async with tree.choosing:
            if choice not in tree.accepted:
                tree.accepted[choice] = await (_confirm(job, choice) if choice else _offer(job))
        choice = tree.accepted[choice]
    tree.accepted.setdefault(choice, choice)
    job.choice = choice

    fresh = tree.options.fresh and settings.replay == "auto"
    model = models.open_model(choice, tree.store, "fresh" if fresh else settings.replay)
    if any(each.limit("max_cost") for each in job.lineage()) and not await model.priced():
        raise InputError(f"{model.name} has no known price, so a cost limit can't hold. Remove it.")
    return model


async def _first_available(
    choices: tuple[ModelChoice, ...], store: Store, sends: bool
) -> ModelChoice | None:
    if len(choices) < 2:
        # Unchecked, since a recorded reply needs no key; a request says what is missing.
        return choices[0] if choices else None
    key = digest("chosen from", [choice.model for choice in choices])
    last = (store.read("replies", key) or {}).get("model")
    recorded = next((choice for choice in choices if choice.model == last), None)
    if recorded and not sends:
        return recorded
    reasons = []
    for choice in choices:
        if (reason := await models.unavailable(choice)) is None:
            if sends and choice != recorded:
                store.write("replies", key, {"model": choice.model})
            return choice
        reasons.append(f"{choice.model}: {reason}")
    if recorded or not sends:  # its recordings may still serve
        return recorded or choices[0]
    raise ModelError(f"None of the agent's models is available. {' '.join(reasons)}")


async def _confirm(job: Job, choice: ModelChoice) -> ModelChoice:
    if reason := await models.unavailable(choice):
        raise ModelError(reason)
    title = f"{job.agent.name} would send your data to {choice}, which you haven't used yet."
    answer = await job.tree.desk.ask(job.id, Question("", title, choices=("Send", "Don't send")))
    if not answer or answer.choice != "Send":
        raise InputError(
            f"Nothing was sent: you haven't chosen {choice}. To use it, pass --model "
            f"{choice.model}, or run %agents trust."
        )
    job.tree.catalog.remember_model(choice)
    return choice


async def _offer(job: Job) -> ModelChoice:
    tree = job.tree
    if not tree.desk.attended or tree.options.dry_run:
        raise InputError(NO_MODEL)
    offers = {k: v for k, v in models.offers() if tree.catalog.permits_model(v.model)}
    title = "Which model should nbcrew use? What agents are shown goes to it."
    answer = await tree.desk.ask(job.id, Question("", title, choices=(*offers, "None of these")))
    if not answer or answer.choice not in offers:
        raise InputError(NO_MODEL)
    choice = offers[answer.choice]
    tree.catalog.remember_model(choice, as_default=True)
    return choice
