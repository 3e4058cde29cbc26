"""Bringing a value back from the worker as Arrow, NumPy's format or JSON: never as a pickle."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from nbcrew.errors import ToolError, did_you_mean
from nbcrew.worker.wire import MOST_BYTES

_TABLES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "Table"}


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that nobody has used."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def table_kind(value: object) -> str | None:
    return next((module for module, name in _TABLES.items() if is_a(value, module, name)), None)


def plain(value: object) -> Any:
    """`value` as JSON's own types; TypeError if it has no such form."""

    def convert(item: Any) -> Any:
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"{type(item).__name__} is not JSON")

    return json.loads(json.dumps(value, default=convert))


def encode(namespace: Mapping[str, Any], name: str) -> tuple[str, bytes]:
    if name not in namespace:
        raise ToolError(f"The agent made no variable {name!r}.{did_you_mean(name, namespace)}")
    value = namespace[name]
    if (size := _size(value)) > MOST_BYTES:
        raise ToolError(
            f"`{name}` is {size / 1e9:.1f} GB, and at most {MOST_BYTES / 1e9:g} GB can be brought "
            "back. Ask the agent for a part or a summary."
        )
    try:
        return _encode(value)
    except (TypeError, ValueError) as error:
        raise ToolError(
            f"`{name}` ({type(value).__name__}) can't be brought back: {error}. "
            "Only tables, arrays and JSON values can; ask the agent for one of those."
        ) from None


def _size(value: Any) -> int:
    if is_a(value, "pandas", "DataFrame"):
        return int(value.memory_usage().sum())
    if is_a(value, "polars", "DataFrame") or is_a(value, "polars", "Series"):
        return int(value.estimated_size())
    return size if isinstance(size := getattr(value, "nbytes", 0), int) else 0


def _encode(value: Any) -> tuple[str, bytes]:
    file, kind = io.BytesIO(), table_kind(value)
    if is_a(value, "pandas", "Series") or is_a(value, "polars", "Series"):
        kind, payload = _encode(value.to_frame())
        return f"{kind} {'unnamed' if value.name is None else 'series'}", payload
    if kind == "polars":
        value.write_ipc_stream(file)
    elif kind == "pandas" and not find_spec("pyarrow"):
        return "pandas-json", value.to_json(orient="table", double_precision=15).encode()
    elif kind:
        import pyarrow

        table = pyarrow.Table.from_pandas(value) if kind == "pandas" else value
        with pyarrow.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
    elif is_a(value, "numpy", "ndarray"):
        import numpy

        kind = "numpy"
        numpy.save(file, numpy.array(value.tolist()) if value.dtype == object else value, False)
    else:
        return "json", json.dumps(plain(value)).encode()
    return kind, file.getvalue()


def decode(kind: str, payload: bytes) -> Any:
    """In the kernel. The bytes come from a process that ran a model's code."""
    try:
        kind, _, series = kind.partition(" ")
        value = _decode(kind, payload)
        if series:
            value = value[value.columns[0]]
        return value.rename(None) if series == "unnamed" else value
    except Exception as error:
        raise ToolError(f"The worker's value can't be read: {error}") from None


def _decode(kind: str, payload: bytes) -> Any:
    if kind == "json":
        return json.loads(payload)
    if kind == "numpy":
        import numpy

        return numpy.load(io.BytesIO(payload), allow_pickle=False)
    if kind == "polars":
        import polars

        return polars.read_ipc_stream(io.BytesIO(payload))
    if kind == "pandas-json":
        import pandas

        return pandas.read_json(io.StringIO(payload.decode()), orient="table")
    import pyarrow

    if int(pyarrow.__version__.partition(".")[0]) < 15:
        raise ValueError("old versions of pyarrow unpickle what they read. Upgrade it to 15.")
    table = pyarrow.ipc.open_stream(payload).read_all()
    table.validate(full=True)
    return table.to_pandas().copy() if kind == "pandas" else table
