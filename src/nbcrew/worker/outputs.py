"""Inside the worker: a displayed value as printed text, and figures and tables for the card."""

from __future__ import annotations

import base64
import io
import sys
from typing import Any

from IPython.display import DisplayObject
from IPython.lib.pretty import pretty

from nbcrew.worker.values import is_a, table_kind

_MOST_IMAGES, _MOST_PIXELS = 6, 1400
_ROWS, _COLUMNS, _CHARACTERS = 20, 20, 80


class Outputs:
    def __init__(self) -> None:
        self._images: list[str] = []
        self._table: dict[str, Any] | None = None

    def take(self) -> dict[str, Any]:
        taken = {"images": self._images, "table": self._table}
        self._images, self._table = [], None
        return taken

    def show(self, value: Any) -> None:
        first = value[0] if isinstance(value, list) and value else value
        if is_a(first, "matplotlib.artist", "Artist"):
            # An open figure is shown when the cell ends; an earlier cell's, only on request.
            figure = first.figure
            if figure is not None and not _is_open(figure):
                self._draw(figure)
        elif picture := _picture(value):
            self._add(picture)
        elif isinstance(value, DisplayObject) and isinstance(value.data, str):
            print(value.data)
        else:
            print(pretty(value, max_width=120, max_seq_length=200))
            self._table = _corner(value) or self._table

    def show_figures(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                if (figure := pyplot.figure(number)).axes:
                    self._draw(figure)
        self.drop_figures()

    def drop_figures(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def _draw(self, figure: Any) -> None:
        file = io.BytesIO()
        if len(self._images) < _MOST_IMAGES:
            dpi = min(100, _MOST_PIXELS / max(figure.get_size_inches()))
            figure.savefig(file, format="png", dpi=dpi, bbox_inches="tight")
        self._add(base64.b64encode(file.getvalue()).decode())

    def _add(self, image: str) -> None:
        if len(self._images) < _MOST_IMAGES:
            self._images.append(image)
            print(f"[Figure {len(self._images)}]")
        else:
            print(f"[A figure was left out: one step shows at most {_MOST_IMAGES}]")


def _is_open(figure: Any) -> bool:
    pyplot = sys.modules.get("matplotlib.pyplot")
    managers = pyplot._pylab_helpers.Gcf.get_all_fig_managers() if pyplot else ()
    return any(manager.canvas.figure is figure for manager in managers)


def _picture(value: Any) -> str | None:
    for method in ("_repr_png_", "_repr_jpeg_"):
        if hasattr(type(value), method) and (data := getattr(value, method)()):
            data = data[0] if isinstance(data, tuple) else data
            return data.strip() if isinstance(data, str) else base64.b64encode(data).decode()
    return None


def _corner(value: Any) -> dict[str, Any] | None:
    """The first rows and columns of a table, header first."""
    kind = table_kind(value)
    if kind == "pandas":
        part = value.iloc[:_ROWS, :_COLUMNS]
        header = [" ".join(str(name) for name in part.index.names if name), *part.columns]
        rows = list(part.itertuples(name=None))
    elif kind:
        import narwhals

        part = narwhals.from_native(value, eager_only=True)[:_ROWS, :_COLUMNS]
        header, rows = part.columns, part.rows()
    else:
        return None
    cells = [[_cell(each) for each in row] for row in (header, *rows)]
    return {"cells": cells, "shape": list(value.shape)}


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}"
    return str(value)[:_CHARACTERS]
