"""Parsing other people's Python, from any thread."""

import ast
import threading
import warnings

# Python 3.11's parser raises SystemError when two threads are in it, and the filters are global.
_one_at_a_time = threading.RLock()


def parse(source: str) -> ast.Module | None:
    try:
        with _one_at_a_time, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the code's escapes, which aren't ours to mend
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
