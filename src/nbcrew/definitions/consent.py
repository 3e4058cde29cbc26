"""What the user has agreed to, kept in their own folder where no project can write it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from nbcrew.definitions.modelnames import ModelChoice
from nbcrew.errors import InputError
from nbcrew.files import write_atomically


class Consent:
    """A request is the sentence that the user was shown, so any change to it needs a new yes."""

    def __init__(self, home: Path, project: Path) -> None:
        self._models = home / "models.json"
        self._home, self._project = home, project

    @property
    def _trust(self) -> Path:
        return self._home / "trust" / f"{_digest(str(self._project))[:32]}.json"

    @cached_property
    def _trusted(self) -> set[str]:
        return set(_read(self._trust, "requests", list))

    def trusts(self, request: str) -> bool:
        return _digest(request) in self._trusted

    def trust(self, requests: Iterable[str]) -> None:
        """Trust these requests of the project, and no others."""
        self._trusted = {_digest(request) for request in requests}
        _write(self._trust, {"requests": sorted(self._trusted)})

    def destinations(self) -> list[str]:
        return list(_read(self._models, "confirmed", list))

    def default_model(self) -> ModelChoice | None:
        try:
            return ModelChoice(**_read(self._models, "default", dict))
        except TypeError:
            return None

    def remember(self, choice: ModelChoice, as_default: bool) -> None:
        default = choice if as_default else self.default_model()
        confirmed = sorted({*self.destinations(), choice.destination})
        _write(self._models, {"confirmed": confirmed, "default": default and asdict(default)})


def _digest(text: str) -> str:
    import hashlib  # most projects ask for no trust, and `nbcrew agents` should start quickly

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _read(path: Path, key: str, kind: type) -> Any:
    """A missing or damaged record is one in which nothing was agreed."""
    try:
        return kind(json.loads(path.read_bytes())[key])
    except (OSError, ValueError, LookupError, TypeError):
        return kind()


def _write(path: Path, record: dict[str, Any]) -> None:
    try:
        write_atomically(path, json.dumps(record, indent=1).encode(), mode=0o600)
    except OSError as error:
        raise InputError(
            f"Can't write {path}: {error.strerror}. Set NBCREW_HOME to a folder that you can write."
        ) from None
