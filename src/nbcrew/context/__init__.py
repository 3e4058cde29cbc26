"""Notebooks, cells, files and objects as bounded text and images for a model."""

from nbcrew.context.brief import is_private, one_line
from nbcrew.context.cell import CARD_MIME, Cell
from nbcrew.context.mask import Mask
from nbcrew.context.names import lookup
from nbcrew.context.notebook import Notebook
from nbcrew.context.objects import describe
from nbcrew.context.paths import describe_path
from nbcrew.context.render import render_cells
from nbcrew.context.text import clip, steady

__all__ = [
    "CARD_MIME",
    "Cell",
    "Mask",
    "Notebook",
    "clip",
    "describe",
    "describe_path",
    "is_private",
    "lookup",
    "one_line",
    "render_cells",
    "steady",
]
