"""Cells as a model is shown them: a page at a time, or in outline."""

import re
from collections.abc import Iterable, Sequence

from nbcrew.context.cell import Cell
from nbcrew.context.text import clip, count, shorten, steady
from nbcrew.events import Image, Output, Share

MAX_IMAGES = 4
MAX_IMAGE_BYTES = 3_500_000  # as base64 this stays under the 5 MB that providers accept
_OUTLINE_LINES = 100
_HEADING = re.compile(r"^#{1,6} .*", re.M)


def render_cells(cells: Iterable[Cell], share: Share = "values", limit: int = 24_000) -> Output:
    """As many cells as fit in about `limit` characters, and how to get the rest."""
    pending = [cell for cell in cells if cell.source.strip() or cell.outputs]
    each = max(limit // max(len(pending), 1), limit // 6)
    parts: list[str] = []
    images: list[Image] = []
    for cell in pending:
        plots = cell.images if share == "values" else ()
        sendable = [plot for plot in plots if len(plot.base64) * 3 // 4 <= MAX_IMAGE_BYTES]
        attached = sendable[: MAX_IMAGES - len(images)]
        text = cell_text(cell, share, each)
        if plots:
            text += f"\n[{count(len(plots), 'plot')}, {len(attached)} attached]"
        limit -= len(text) + 2
        if parts and limit < 0:
            rest = pending[len(parts) :]
            parts.append(f"[{count(len(rest), 'more cell')}: ask for {_span(rest)} to go on]")
            break
        parts.append(text)
        images += [Image(image.mime, "".join(image.base64.split())) for image in attached]
    return Output("\n\n".join(parts) or "There are no cells to show.", tuple(images))


def cell_text(cell: Cell, share: Share = "values", limit: int | None = None) -> str:
    """A cell under its position. Execution counts change from run to run, so none is shown."""
    label = f"--- #{cell.position} {cell.kind}" + "".join(f" tag:{t}" for t in cell.tags[:5])
    if share == "schema":
        # Prose quotes results, so it is held back with them.
        source = cell.source if cell.kind == "code" else "[text withheld]"
        output = " ".join(["[withheld]", *cell.errors]) if cell.outputs else ""
    else:
        source, output = cell.source, cell.output_text
    source, output, more = steady(source), steady(output), ""
    if limit is not None and len(source) + len(output) > limit:
        source = clip(source, max(limit * 2 // 3, limit - len(output)))
        output = clip(output, limit - len(source))
        more = f'\n[Shortened: ask for "#{cell.position} page 1" to read it all]'
    return f"{label}\n{source}" + (f"\n--- output\n{output}" if output else "") + more


def outline(cells: Sequence[Cell], share: Share = "values") -> str:
    """A line for each cell; in a long notebook, a line for each stretch of cells."""
    if not cells:
        return "There are no cells to show."
    step = -(-len(cells) // _OUTLINE_LINES)
    stretches = (cells[start : start + step] for start in range(0, len(cells), step))
    return "\n".join([f"{count(len(cells), 'cell')}:", *(_line(s, share) for s in stretches)])


def _line(cells: Sequence[Cell], share: Share) -> str:
    readable = [c for c in cells if c.source.strip() and (c.kind == "code" or share == "values")]
    headings = (_HEADING.search(cell.source) for cell in readable if cell.kind == "markdown")
    heading = next((found[0] for found in headings if found), "")
    opening = heading or (readable[0].source.strip()[:1000].partition("\n")[0] if readable else "")
    marks = [error for cell in cells for error in cell.errors][:1]
    marks += ["plot"] * any(cell.images for cell in cells)
    kind = f" {cells[0].kind}" if len(cells) == 1 else ""
    note = f" [{', '.join(marks)}]" if marks else ""
    return f"{_span(cells)}{kind}{note}: {shorten(steady(opening), 70)}"


def _span(cells: Sequence[Cell]) -> str:
    first, last = cells[0].position, cells[-1].position
    return f"#{first}" if first == last else f"#{first}-{last}"
