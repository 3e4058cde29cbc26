"""Copying variables out of the kernel, and into a worker.

A copy is a pickle in a file with no name, so there is nothing to clean up after a crash. Arrays
lie beside the pickle, and each worker maps them copy-on-write: quick, writable and private.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import methodcaller
from pathlib import Path
from types import FunctionType
from typing import IO, Any

import cloudpickle

from nbcrew.errors import ToolError
from nbcrew.worker.values import is_a

_ALIGNMENT = 64
_CACHED: Any = type(lru_cache(abs))  # Pickled by name, which a cell's function doesn't have.


@dataclass(frozen=True)
class Copy:
    file: IO[bytes]
    needs: Mapping[str, object]  # The notebook's globals that the functions inside refer to.
    original: int  # The `id` of what was copied.


class Parcel:
    """Named context, copied now and once, for any number of workers."""

    def __init__(self, variables: Mapping[str, object]) -> None:
        self.copies: dict[str, Copy] = {}
        for name in filter(str.isidentifier, variables):
            with contextlib.suppress(ToolError):  # The model is told why when its code needs it.
                self.copies[name] = pack(name, variables[name])

    def close(self) -> None:
        while self.copies:
            self.copies.popitem()[1].file.close()


class _Main:
    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, ("__main__",)


class _WorkerGlobals:
    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (_Main(),)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes], keep: Callable[[pickle.PickleBuffer], None]) -> None:
        super().__init__(file, protocol=5, buffer_callback=keep)
        self.needs: dict[str, object] = {}

    def reducer_override(self, obj: Any) -> Any:
        if obj is os.environ or getattr(type(obj), "_nbcrew_private", False) is True:
            raise TypeError("it holds something private")
        if is_a(obj, "distributed", "Future"):
            raise TypeError("its data is on a cluster")
        if isinstance(obj, _CACHED) and obj.__module__ == "__main__":
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        is_array = type(obj) is getattr(sys.modules.get("numpy"), "ndarray", None)
        if is_array and obj.dtype.kind in "mM":
            # NumPy would put a second copy of dates in memory, inside the pickle.
            return methodcaller("view", obj.dtype), (obj.view("int64"),)
        reduced = super().reducer_override(obj)
        if (
            reduced is NotImplemented
            or not isinstance(obj, FunctionType)
            or obj.__globals__.get("__name__") != "__main__"
        ):
            return reduced
        # A cell's function shares the worker's globals, as it shared the notebook's. With a set of
        # its own it would copy each frame again, miss later changes and slip past --only.
        make, (code, _, *rest), (state, slots), *setters = reduced
        self.needs.update(slots["__globals__"])
        slots["__globals__"] = {}
        return (make, (code, _WorkerGlobals(), *rest), (state, slots), *setters)


def pack(name: str, value: object) -> Copy:
    """Copy one variable; a ToolError says why it can't be done."""
    reader: IO[bytes]
    try:
        with contextlib.ExitStack() as on_failure:
            if sys.platform == "win32":  # It can't unlink an open file, and workers get no handle.
                reader = on_failure.enter_context(tempfile.TemporaryFile())
                needs = _write(reader, value)
            else:
                descriptor, path = tempfile.mkstemp(prefix="nbcrew-")
                with os.fdopen(descriptor, "wb") as file:
                    # Workers share the file, so they get a handle that can't write.
                    reader = on_failure.enter_context(Path(path).open("rb"))
                    Path(path).unlink()
                    needs = _write(file, value)
            on_failure.pop_all()
    except Exception as error:
        raise ToolError(uncopied(name, value, error)) from None
    return Copy(reader, needs, id(value))


def uncopied(name: str, value: object, cause: object) -> str:
    return (
        f"`{name}` ({type(value).__name__}) can't be copied to the worker: "
        f"{str(cause).partition(chr(10))[0][:200].rstrip('.')}. "
        "Use run_in_kernel for it, which the user grants with --allow kernel."
    )


def _write(file: IO[bytes], value: object) -> dict[str, object]:
    buffers: list[pickle.PickleBuffer] = []
    pickler = _Pickler(file, buffers.append)
    pickler.dump(value)
    spans = [(0, file.tell())]
    size = sum(buffer.raw().nbytes for buffer in buffers)
    if size and sys.platform == "linux":  # Writing is quicker into space that is already taken.
        os.posix_fallocate(file.fileno(), file.tell(), size)
    for buffer in buffers:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        start = file.tell()
        spans.append((start, start + file.write(buffer.raw())))
    index = json.dumps(spans).encode()
    file.write(index + len(index).to_bytes(8, "big"))
    file.flush()
    return pickler.needs


def unpack(view: memoryview) -> object:
    """In the worker: the value in a copy's file."""
    spans = json.loads(bytes(view[-8 - int.from_bytes(view[-8:], "big") : -8]))
    stream, *buffers = (view[start:end] for start, end in spans)
    load = partial(pickle.loads, stream, buffers=buffers)
    # A statsmodels fit evaluates its formula again, in the frames just above: make them look like
    # the notebook's.
    frames = "lambda _load: (lambda: (lambda: (lambda: _load())())())()"
    return eval(frames, vars(sys.modules["__main__"]))(load)
