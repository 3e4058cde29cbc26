"""Inside the worker: setting libraries up as they are imported, so that runs repeat exactly."""

from __future__ import annotations

import contextlib
import errno
import functools
import importlib
import importlib.util
import logging
import random
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from typing import Any

_SEED = 0
ALIASES = {
    "np": "numpy",
    "pd": "pandas",
    "pl": "polars",
    "plt": "matplotlib.pyplot",
    "sm": "statsmodels.api",
    "smf": "statsmodels.formula.api",
    "sns": "seaborn",
    "stats": "scipy.stats",
    "math": "math",
}


def import_aliases(names: Iterable[str], namespace: dict[str, Any]) -> bool:
    """Import those of `names` that are customary aliases and undefined. True if any was."""
    size = len(namespace)
    for name in names:
        if name in ALIASES and name not in namespace:
            with contextlib.suppress(ImportError):
                namespace[name] = importlib.import_module(ALIASES[name])
    return len(namespace) > size


def prepare(show_figures: Callable[[], None]) -> None:
    def pyplot(module: Any) -> None:
        module.show = lambda *args, **kwargs: show_figures()

    random.seed(_SEED)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    hooks = {
        "numpy": _numpy,
        "numpy.random": _numpy_random,
        "pandas": _pandas,
        "polars": _polars,
        "torch": lambda torch: torch.manual_seed(_SEED),
        "matplotlib.pyplot": pyplot,
        "matplotlib.figure": _figure,
    }
    for name in hooks.keys() & sys.modules.keys():
        hooks.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(hooks))


def _numpy(numpy: Any) -> None:
    if not numpy.__version__.startswith("1."):
        numpy.set_printoptions(legacy="1.25")  # 0.5, not np.float64(0.5).


def _numpy_random(module: Any) -> None:
    module.seed(_SEED)
    # Where default_rng() gets its entropy when it is given no seed.
    module.bit_generator.randbits = random.Random(_SEED).getrandbits


def _pandas(pandas: Any) -> None:
    for option, value in {"max_columns": 40, "width": 200, "max_colwidth": 80}.items():
        pandas.set_option(f"display.{option}", value)


def _polars(polars: Any) -> None:
    polars.set_random_seed(_SEED)
    polars.Config(tbl_cols=40, tbl_rows=40, tbl_width_chars=200, tbl_formatting="ASCII_MARKDOWN")


def _figure(module: Any) -> None:
    save = module.Figure.savefig

    @functools.wraps(save)
    def savefig(figure: Any, *args: Any, **kwargs: Any) -> None:
        # Saving is incidental to most plotting code, which should go on.
        try:
            save(figure, *args, **kwargs)
        except OSError as error:
            if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
                raise
            print("[The figure was not saved: the worker can't write there]")

    module.Figure.savefig = savefig


class _AfterImport:
    """An import hook that calls a function on a module once it has loaded."""

    def __init__(self, hooks: dict[str, Any]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        hook = self._hooks.pop(name)  # Or the search below would come back here.
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._hooks[name] = hook
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_set_up(module: Any) -> None:
                load(module)
                # A version that lacks a setting is still usable.
                with contextlib.suppress(Exception):
                    hook(module)

            spec.loader.exec_module = load_and_set_up  # type: ignore[method-assign]
        return spec
