"""Any object in one line, quickly, whatever its size and however it behaves."""

import datetime
import inspect
import numbers
import re
from collections import UserList, deque
from collections.abc import Iterable, KeysView, Mapping, ValuesView
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import islice
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any

from nbcrew.context.mask import MASKED, is_secret
from nbcrew.context.patience import timely_repr
from nbcrew.context.text import count, listing, shorten, steady
from nbcrew.events import Share

_LONG_PATH = 260
COLLECTIONS = (list, tuple, set, frozenset, deque, UserList, KeysView, ValuesView)
_SCALARS = (
    *(str, bytes, bytearray, numbers.Number, type(None), range, PurePath, Enum),
    *(datetime.date, datetime.time, datetime.timedelta),
)
# Asking one of these for its length or its repr can start a query.
_LAZY_LIBRARIES = frozenset(
    {"dask", "dask_expr", "duckdb", "_duckdb", "pyspark", "ibis", "sqlframe", "snowflake"}
)


def is_private(obj: object) -> bool:
    """Whether this is a `Run`, or anything else that an agent sees only when handed it."""
    return inspect.getattr_static(obj, "_nbcrew_private", False) is True


def libraries(obj: object) -> set[str]:
    """The packages that define an object's class and its bases. Nothing is imported."""
    return {str(cls.__module__).partition(".")[0] for cls in type(obj).__mro__}


def type_name(obj: object) -> str:
    library = str(type(obj).__module__).partition(".")[0].lstrip("_")
    name = type(obj).__name__
    return name if library in ("builtins", "main__") else f"{library} {name}"


def is_lazy(obj: object) -> bool:
    return type(obj).__name__ == "LazyFrame" or bool(libraries(obj) & _LAZY_LIBRARIES)


def is_scalar(obj: object) -> bool:
    if isinstance(obj, _SCALARS) or type(obj).__name__ == "NAType":
        return True
    return "numpy" in libraries(obj) and getattr(obj, "shape", None) == ()


def shape_of(obj: Any) -> tuple[int, ...] | None:
    """The shape of an array, series or table that is in memory."""
    if is_lazy(obj) or inspect.getattr_static(type(obj), "shape", None) is None:
        return (len(obj),) if type(obj).__name__ == "ChunkedArray" else None
    shape = obj.shape
    sized = isinstance(shape, tuple) and all(isinstance(n, numbers.Integral) for n in shape)
    return tuple(map(int, shape)) if sized else None


def attributes(obj: Any) -> dict[str, object] | None:
    """The public fields of an object whose repr would only list them, or would say nothing."""
    if is_dataclass(type(obj)):
        return {field.name: getattr(obj, field.name) for field in fields(obj) if field.repr}
    if isinstance(obj, tuple) and hasattr(obj, "_asdict"):
        return dict(obj._asdict())
    shown_by = next(cls for cls in type(obj).__mro__ if "__repr__" in vars(cls))
    if shown_by in (SimpleNamespace, object):
        held = getattr(obj, "__dict__", {})
        return {name: value for name, value in held.items() if not name.startswith("_")}
    return None


def in_order(collection: Iterable[Any]) -> Iterable[object]:
    """A collection's items. A set's own order changes with every process, so it is sorted."""
    if not isinstance(collection, set | frozenset):
        return iter(collection)
    try:
        if all(type(item) in (str, int, float) for item in collection):
            return sorted(collection)
    except TypeError:
        pass
    return sorted(collection, key=literal) if len(collection) <= 10_000 else ()


def safe_repr(obj: object) -> str:
    try:
        text = timely_repr(obj)
    except TimeoutError:
        return f"<{type_name(obj)}, whose repr takes too long>"
    except (Exception, SystemExit) as error:
        return f"<{type_name(obj)}, whose repr raised {type(error).__name__}>"
    return text if len(text) <= 20_000 else f"{text[:20_000]}…"


def literal(obj: Any, limit: int = 60, depth: int = 2) -> str:
    """A value as it appears inside a table or a container."""
    if isinstance(obj, float):
        return f"{obj:.10g}"
    if isinstance(obj, str | PurePath) and PurePath(str(obj)[:4]).anchor:
        limit = max(limit, _LONG_PATH)  # cut short, it would differ between clones, and not replay
    if isinstance(obj, str | bytes | bytearray):
        start = str(obj[:limit]) if isinstance(obj, str) else bytes(obj[:limit])
        return repr(start) + "…" * (len(obj) > limit)
    if isinstance(obj, int) and obj.bit_length() > 1000:
        return f"an integer of {obj.bit_length():,} bits"
    if is_private(obj):
        return "<private>"
    if is_scalar(obj):
        return shorten(str(obj).removesuffix(" 00:00:00"), limit)
    if depth and isinstance(obj, Mapping):
        pairs = (
            f"{literal(key, limit, 0)}: "
            + (MASKED if is_secret(key, value) else literal(value, limit, depth - 1))
            for key, value in obj.items()
        )
        return "{" + listing(pairs, len(obj), limit) + "}"
    if depth and isinstance(obj, COLLECTIONS):
        items = (literal(item, limit, depth - 1) for item in in_order(obj))
        return ("({})" if isinstance(obj, tuple) else "[{}]").format(
            listing(items, len(obj), limit)
        )
    return f"<{headline(obj, 'values')}>"


def headline(obj: Any, share: Share) -> str:
    """An object's type and size, with nothing that it holds."""
    name = type_name(obj)
    if is_private(obj):
        return "private"
    if isinstance(obj, ModuleType):
        return f"module {obj.__name__}"
    if inspect.isclass(obj) or inspect.isroutine(obj):
        return f"{'class' if inspect.isclass(obj) else 'function'} {obj.__name__}"
    if is_lazy(obj) or is_scalar(obj):
        return name
    if isinstance(obj, (Mapping, *COLLECTIONS)):
        return f"{name} of {count(len(obj), 'item')}"
    if (shape := shape_of(obj)) is None:
        return name
    if len(shape) == 2 and hasattr(type(obj), "columns"):
        return f"{name}, {count(shape[0], 'row')} x {count(shape[1], 'column')}"
    dtype = f", {dtype_name(obj.dtype, share)}" if hasattr(obj, "dtype") else ""
    return f"{name}, shape {shape}{dtype}"


def dtype_name(dtype: object, share: Share) -> str:
    """An enum's type spells out its levels, so under `schema` a type loses its parameters."""
    text = str(dtype)
    return shorten(text, 60) if share == "values" else re.split(r"[^\w ]", text)[0] or "record"


def one_line(obj: Any, share: Share = "values") -> str:
    """An object's type and size and, when it is a plain value or a few of them, the value."""
    try:
        line = headline(obj, share)
        if is_private(obj):
            return line
        if share == "values" and (is_scalar(obj) or isinstance(obj, (Mapping, *COLLECTIONS))):
            small = not isinstance(obj, set | frozenset) or len(obj) <= 1000
            line += f": {literal(obj, 80)}" if small else ""
        elif share == "schema" and isinstance(obj, (Mapping, *COLLECTIONS)):
            held = obj.values() if isinstance(obj, Mapping) else obj
            kinds = sorted({type_name(item) for item in islice(held, 1000)})
            line += f" ({', '.join(kinds)})" if kinds else ""
        return shorten(steady(line), _LONG_PATH + 40)
    except Exception:  # it is the user's object, and any of its methods may raise
        return type_name(obj)
