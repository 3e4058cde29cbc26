"""A notebook a page at a time, so that none floods a request."""

import re

from nbcrew.context.cell import Cell
from nbcrew.context.notebook import Notebook
from nbcrew.context.render import MAX_IMAGES, cell_text, render_cells
from nbcrew.errors import InputError
from nbcrew.events import Output, Share

PAGE = 12_000  # characters
_PAGED = re.compile(r"(#?[0-9]+) page ([0-9]{1,9})")


def read_page(notebook: Notebook, spec: str | None, share: Share) -> Output:
    """The cells at those positions. With none: a short notebook whole, a long one's outline."""
    spec = (spec or "").strip()
    if paged := _PAGED.fullmatch(spec):
        return _part(notebook.select(paged[1], by_position=True)[0], int(paged[2]), share)
    if spec:
        return render_cells(notebook.select(spec, by_position=True), share, PAGE)
    # Not the cells below: they run later, so they would spoil the replay of this one.
    above = notebook.above()
    if _is_short(above, share):
        return render_cells(above.cells, share, PAGE)
    return Output(f'{above.outline(share)}\nAsk for cells by position, as in "3,5-7".')


def _is_short(notebook: Notebook, share: Share) -> bool:
    if len(notebook.cells) > 40 or sum(len(cell.images) for cell in notebook.cells) > MAX_IMAGES:
        return False
    return sum(len(cell_text(cell, share)) for cell in notebook.cells) <= PAGE // 2


def _part(cell: Cell, page: int, share: Share) -> Output:
    text = cell_text(cell, share)
    pages = -(-len(text) // PAGE)
    if not 1 <= page <= pages:
        raise InputError(f"#{cell.position} has no page {page}. Ask for one from 1 to {pages}.")
    return Output(f"{text[(page - 1) * PAGE : page * PAGE]}\n[Page {page} of {pages}]")
