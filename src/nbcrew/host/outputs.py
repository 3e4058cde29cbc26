"""Collecting what running code prints and displays, as nbformat outputs."""

import ast
import base64
import linecache
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from nbcrew.host.base import Node

# Nothing reads the other types, and some (plotly, bokeh) run to megabytes.
KEPT_TYPES = ("text/plain", "text/markdown", "text/latex", "text/html", "image/png", "image/jpeg")
# An output with a type that starts so is one of our cards, or a widget.
PRIVATE_TYPES = ("application/vnd.nbcrew.", "application/vnd.jupyter.widget-view")
MAX_OUTPUTS = 200
MAX_STREAM = 200_000

_CELL_FILE = re.compile(
    r'File "(?:[^"]*ipykernel_\d+[/\\]\d+\.py|<ipython-input-[^"]*|<cell \d+>)"'
)


def code_cell(source: str, outputs: list[Node], count: int | None = None) -> Node:
    return {
        "cell_type": "code",
        "source": source,
        "metadata": {},
        "execution_count": count,
        "outputs": outputs,
    }


def kept_data(data: Mapping[str, Any]) -> Node:
    """The readable part of a display bundle, as text; empty for a card or a widget."""
    if any(mime.startswith(PRIVATE_TYPES) for mime in data):
        return {}
    return {
        mime: base64.b64encode(value).decode() if isinstance(value, bytes) else "".join(value)
        for mime, value in data.items()
        if mime in KEPT_TYPES and isinstance(value, str | bytes | list)
    }


def plain_traceback(error: BaseException) -> str:
    """The traceback from the user's first frame on, with no temporary file names."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(
        ("IPython.", "nbcrew.host.")
    ):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    return _CELL_FILE.sub('File "<cell>"', text).rstrip()


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        # A patch that the user's code laid over ours must outlive it.
        if getattr(owner, name) is value:
            setattr(owner, name, original)


class Outputs:
    """The outputs of one cell, bounded in number and in length."""

    def __init__(self) -> None:
        self.items: list[Node] = []
        self._displays: dict[str, Node] = {}

    def stream(self, name: str, text: str) -> None:
        if not self.items or self.items[-1].get("name") != name:
            self._add({"output_type": "stream", "name": name, "text": ""})
        last = self.items[-1]
        # Popped first, so that Python can grow the string in place.
        whole = last.pop("text")
        whole += text
        if len(whole) > MAX_STREAM:
            whole = f"{whole[: MAX_STREAM // 4]}\n[...]\n{whole[-MAX_STREAM // 4 :]}"
        last["text"] = whole

    def display(self, data: Mapping[str, Any], metadata: object = None, **options: Any) -> None:
        display_id = (options.get("transient") or {}).get("display_id")
        if not (kept := kept_data(data)):
            return
        if not options.get("update"):
            self._add({"output_type": "display_data", "data": kept, "metadata": {}})
            if display_id:
                self._displays[display_id] = self.items[-1]
        elif display_id in self._displays:
            self._displays[display_id]["data"] = kept

    def result(self, data: Mapping[str, Any], metadata: object = None) -> None:
        if kept := kept_data(data):
            kind = "execute_result"
            self._add({"output_type": kind, "data": kept, "metadata": {}, "execution_count": None})

    def error(self, error: BaseException) -> None:
        lines = plain_traceback(error).splitlines()
        # Unlike str(error), this can't raise.
        name, value = type(error).__name__, str(traceback.TracebackException.from_exception(error))
        self._add({"output_type": "error", "ename": name, "evalue": value, "traceback": lines})

    def clear(self, wait: bool = False) -> None:
        self.items.clear()

    def _add(self, output: Node) -> None:
        if len(self.items) >= MAX_OUTPUTS:
            del self.items[MAX_OUTPUTS // 2]
        self.items.append(output)

    @contextmanager
    def collecting(self, shell: Any = None, show: bool = True) -> Iterator[None]:
        """Collect this thread's output. Other threads, such as a card's, are left alone."""
        thread = threading.current_thread()
        depth = 0  # of tapped calls

        def tap(owner: object, name: str, record: Callable[..., None] | None = None) -> None:
            original = getattr(owner, name)

            def tapped(*args: Any, **kwargs: Any) -> Any:
                nonlocal depth
                if threading.current_thread() is not thread:
                    return original(*args, **kwargs)
                depth += 1
                try:
                    shown = original(*args, **kwargs) if show else None
                finally:
                    depth -= 1
                if record:
                    record(*args, **kwargs)
                return shown

            stack.enter_context(replaced(owner, name, tapped))

        def write(name: str, text: str) -> None:
            # A terminal prints results, displays and errors, and those are collected as such.
            if text and not depth:
                self.stream(name, text)

        with ExitStack() as stack:
            for name in ("stdout", "stderr"):
                tap(getattr(sys, name), "write", partial(write, name))
            if shell is not None:
                tap(shell.display_pub, "publish", self.display)
                tap(shell.display_pub, "clear_output", self.clear)
                tap(shell.displayhook, "write_format_data", self.result)
                for name in ("start_displayhook", "write_output_prompt", "finish_displayhook"):
                    tap(shell.displayhook, name)
                tap(shell, "_showtraceback")
            yield


def evaluate(code: str, namespace: dict[str, object]) -> object:
    """Run Python in `namespace`, and return the value of its last expression."""
    name = f"<cell {abs(hash(code))}>"
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    tree: Any = compile(code, name, "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), namespace)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), name, "eval"), namespace)
    return None
