"""Talking to the user while a run goes on."""

from nbcrew.tools.scope import Scope


async def ask_user(scope: Scope, question: str) -> str:
    """Ask the user something that only they know, and wait for the answer."""
    return await scope.ask(question)


async def report_progress(scope: Scope, message: str) -> str:
    """Tell the user, in a line, how far you have got."""
    scope.report(message)
    return "Shown."
