"""`describe`: what a model is told about an object."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from types import ModuleType
from typing import Any, TypeVar

from nbcrew.context import brief
from nbcrew.context.columns import SAMPLE_ROWS, sample_positions
from nbcrew.context.fitted import describe_estimator, describe_statsmodels
from nbcrew.context.mask import MASKED, is_secret
from nbcrew.context.tables import describe_lazy, describe_table
from nbcrew.context.text import clip, listing, size, steady
from nbcrew.errors import InputError
from nbcrew.events import Share

MAX_BYTES = 4000
_FEW = 5  # a container of this many has each table or model in it described

F = TypeVar("F", bound=Callable[..., str])


class _Describe:
    """What a model is told about an object: at most 4 KB, and the same on every run.

    With `share="schema"` it gives names, types and code, and no value. Teach it a class with:

        @describe.register(Survey)
        def _(survey): return f"A survey of {survey.size} households"

    Such a function is used under `share="schema"` only if it has a `share` parameter.
    """

    def __init__(self) -> None:
        self._registered = singledispatch(_built_in)

    def register(self, cls: type) -> Callable[[F], F]:
        def add(function: F) -> F:
            takes_share = "share" in inspect.signature(function).parameters

            def adapted(obj: object, share: Share, depth: int) -> str:
                if takes_share:
                    return function(obj, share=share)
                return function(obj) if share == "values" else brief.type_name(obj)

            self._registered.register(cls, adapted)
            return function

        return add

    def __call__(self, obj: object, share: Share = "values") -> str:
        if share not in ("values", "schema"):
            raise InputError(f"share can't be {share!r}. Use 'values' or 'schema'.")
        return self.within(obj, share, MAX_BYTES, depth=2)

    def within(self, obj: object, share: Share, budget: int, depth: int) -> str:
        try:
            if brief.is_private(obj):
                return "private: an agent sees it only when it is handed over by name"
            text = steady(self._registered.dispatch(type(obj))(obj, share, depth))
        except Exception as error:  # only its type: the message may quote a value
            text = f"{brief.type_name(obj)} (describing it raised {type(error).__name__})"
        text = text.encode(errors="replace").decode()
        limit = budget
        while size(clipped := clip(text, limit)) > budget:
            limit = limit * 3 // 4
        return clipped

    def knows(self, obj: object) -> bool:
        return self._registered.dispatch(type(obj)) is not _built_in


def _built_in(obj: Any, share: Share, depth: int) -> str:
    if isinstance(obj, ModuleType):
        version = vars(sys.modules.get(obj.__name__.partition(".")[0], obj)).get("__version__")
        return f"module {obj.__name__}" + (f", version {version}" if version else "")
    if inspect.isclass(obj) or inspect.isroutine(obj):
        return _code(obj)
    if brief.is_lazy(obj):
        return describe_lazy(obj, share)
    if brief.is_scalar(obj):
        if share == "schema":
            return brief.type_name(obj)
        if isinstance(obj, str):
            return f"str of {len(obj):,} characters:\n{clip(obj, MAX_BYTES - 100)}"
        return (
            f"{brief.type_name(obj)}: {obj if isinstance(obj, float) else brief.literal(obj, 500)}"
        )
    return _by_library(obj, share) or _container(obj, share, depth) or _other(obj, share)


def _by_library(obj: Any, share: Share) -> str | None:
    libraries = brief.libraries(obj)
    if "statsmodels" in libraries:
        return describe_statsmodels(obj, share)
    if "sklearn" in libraries:
        return describe_estimator(obj, share)
    if "numpy" in libraries and brief.shape_of(obj):
        return _array(obj, share)
    return describe_table(obj, share)


def _code(obj: Any) -> str:
    title = brief.headline(obj, "schema")
    try:
        return f"{title}\n{inspect.getsource(obj).rstrip()}"
    except (OSError, TypeError):
        pass
    if inspect.isclass(obj):  # one defined in a cell has no source, though its methods have
        methods = [_code(each) for each in vars(obj).values() if inspect.isfunction(each)]
        fields = [f"{name}: {kind}" for name, kind in inspect.get_annotations(obj).items()]
        return "\n".join([title, *fields, *(text.partition("\n")[2] or text for text in methods)])
    try:  # names only: defaults are values
        return f"{title}({', '.join(inspect.signature(obj).parameters)})"
    except (ValueError, TypeError):
        return title


def _array(array: Any, share: Share) -> str:
    import numpy as np

    lines = [brief.headline(array, share)]
    if share == "schema" or not array.size:
        return lines[0]
    sampled = array.size > 1_000_000
    if array.dtype.kind in "iufb":
        values = array.flat[sample_positions(array.size)] if sampled else array
        values = np.ma.compressed(values)
        finite = values[np.isfinite(values)]
        spread = f"{values.size - finite.size:,} NaN or infinite"
        if finite.size:
            low, high = brief.literal(finite.min()), brief.literal(finite.max())
            spread += f", {low} to {high}, mean {finite.mean(dtype=float):.6g}"
        lines.append(f"In a sample of {SAMPLE_ROWS:,}: {spread}" if sampled else spread)
    if array.size <= 100:
        return "\n".join([*lines, brief.literal(array.tolist(), 3000, array.ndim + 1)])
    return "\n".join(
        [*lines, f"First values: {brief.literal(np.ravel(array.flat[:10]).tolist(), 400)}"]
    )


def _container(obj: Any, share: Share, depth: int) -> str | None:
    entries: Iterable[tuple[object, object]]
    fields = brief.attributes(obj)
    if fields is not None:
        entries, total = fields.items(), len(fields)
    elif isinstance(obj, Mapping):
        entries, total = obj.items(), len(obj)
    elif isinstance(obj, brief.COLLECTIONS):
        entries, total = enumerate(brief.in_order(obj)), len(obj)
    else:
        return None
    if share == "schema" and fields is None and total > _FEW * 4:
        return brief.one_line(obj, share)

    def line(position: int, key: object, value: object) -> str:
        # A mapping's keys are as often data as names.
        label = key if fields else brief.literal(key) if share == "values" else position
        return (
            f"- {label}: {MASKED if is_secret(key, value) else _item(value, share, total, depth)}"
        )

    lines = (line(position, *entry) for position, entry in enumerate(entries))
    return (
        f"{brief.headline(obj, share)}\n{listing(lines, total, MAX_BYTES - 200, chr(10))}".strip()
    )


def _item(value: Any, share: Share, among: int, depth: int) -> str:
    if brief.is_scalar(value) and not describe.knows(value):
        return brief.literal(value, 200) if share == "values" else brief.type_name(value)
    if type(value) in (list, tuple) and all(map(brief.is_scalar, value[:100])):
        return brief.one_line(value, share)
    if depth and (among <= _FEW or describe.knows(value)):
        budget = (MAX_BYTES - 1000) // min(among, _FEW)
        return describe.within(value, share, budget, depth - 1).replace("\n", "\n  ")
    return brief.one_line(value, share)


def _other(obj: object, share: Share) -> str:
    title = brief.headline(obj, share)
    return title if share == "schema" else f"{title}\n{clip(brief.safe_repr(obj), 2000)}"


describe = _Describe()
