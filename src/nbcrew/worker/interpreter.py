"""Inside the worker: running a cell as IPython would, with output meant for a model."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import importlib
import inspect
import linecache
import numbers
import re
import subprocess
import sys
import warnings
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from nbcrew.worker import hints, libraries, parcel
from nbcrew.worker.changes import Given
from nbcrew.worker.outputs import Outputs

_MOST_SORTED = 100_000


class Interpreter:
    def __init__(self) -> None:
        self._shell = InteractiveShell.instance(
            config=Config({"HistoryManager": {"enabled": False}})
        )
        self._outputs = Outputs()
        self._count = 0
        self.namespace: dict[str, Any] = self._shell.user_ns
        self.given = Given(self.namespace)
        self._shell.display_formatter.format = self._display
        self._shell.ask_exit = sys.exit
        self._shell.system = self._system
        self._shell.register_magic_function(lambda line: None, magic_name="matplotlib")
        self._shell.display_page = True
        self._shell.set_hook("show_in_pager", lambda _, data, **__: print(_plain(data)))
        warnings.formatwarning = _short_warning
        libraries.prepare(self._outputs.show_figures)

    def load(self, name: str, content: memoryview) -> None:
        try:
            value: Any = parcel.unpack(content)
        except Exception as error:
            # Under --only, the `np` in a model's formula is not among the variables.
            if not libraries.import_aliases(re.findall(r"\w+", str(error)), self.namespace):
                raise
            value = parcel.unpack(content)
        if type(value) in (set, frozenset) and len(value) <= _MOST_SORTED:
            # It arrives in the kernel's order, which changes with each kernel and spoils replay.
            value = type(value)(sorted(value, key=repr))
        self.given.add(name, value)

    def run(
        self,
        code: str,
        modules: list[str],
        known: list[str],
        named: list[str],
        skipped: dict[str, str],
    ) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        try:
            for module in modules:
                with contextlib.suppress(ImportError):
                    importlib.import_module(module)
            used = set(re.findall(r"(?<![\w.])(\w+)\.", code)) - set(known)
            libraries.import_aliases(sorted(used), self.namespace)
            with self._shell.builtin_trap:
                reply["quiet"] = self._execute(code)
            self._outputs.show_figures()
        except BaseException as error:
            self._outputs.drop_figures()
            situation = hints.Situation(self.namespace, self.given.names(), known, named, skipped)
            reply["error"] = hints.explain(error, code, situation)
            reply["denied"] = "ermission denied" in str(error)
        # Code that redirects its output and then fails would silence every later cell.
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        return reply | self._outputs.take() | {"changed": self.given.changed()}

    def _execute(self, code: str) -> str:
        """Run `code`, and return what to say if it shows nothing."""
        self._count += 1
        name = f"{hints.CELL}{self._count}>"
        source = self._shell.transform_cell(code)
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        tree = ast.parse(source, name)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        self._evaluate(tree, name, "exec")
        if isinstance(last, ast.Expr):
            value = self._evaluate(ast.Expression(last.value), name, "eval")
            if value is not None and not source.rstrip().endswith(";"):
                self._outputs.show(value)
        # A small model often ends on `result = ...`, and then makes the number up.
        if isinstance(last, ast.Assign) and isinstance(target := last.targets[0], ast.Name):
            if isinstance(value := self.namespace.get(target.id), numbers.Number):
                return f"{target.id} = {value}"
            return f"The code ran and printed nothing. To see the result: print({target.id})"
        return "The code ran and printed nothing."

    def _evaluate(self, tree: ast.Module | ast.Expression, name: str, mode: str) -> Any:
        code = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, self.namespace)
        return asyncio.run(value) if code.co_flags & inspect.CO_COROUTINE else value

    def _display(self, value: object, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        self._outputs.show(value)
        return {}, {}

    def _system(self, command: str) -> None:
        # IPython's own wants a terminal device, which a confined process can't open.
        subprocess.run(self._shell.var_expand(command, depth=1), shell=True, check=False)


def _plain(page: Any) -> object:
    return page["text/plain"] if isinstance(page, dict) else page


def _short_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> str:
    return f"{category.__name__}: {message}\n"
