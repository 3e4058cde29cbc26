"""Offering code to the user. The card shows each proposal with a way to insert it."""

from nbcrew.tools.scope import Scope


async def propose_cell(scope: Scope, source: str) -> str:
    """Offer the user a code cell to insert. It is not run."""
    return "Offered. The user decides whether to insert it."
