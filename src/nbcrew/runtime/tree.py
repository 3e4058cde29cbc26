"""What a run and all the runs below it share."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbcrew.context import Mask, Notebook, is_private
from nbcrew.definitions import Catalog, ModelChoice
from nbcrew.events import Event, Finding, Notice, Share
from nbcrew.host import Host
from nbcrew.runtime.desk import Desk
from nbcrew.runtime.options import Options
from nbcrew.store import Store
from nbcrew.trace import Trace

if TYPE_CHECKING:
    from nbcrew.runtime.job import Job
    from nbcrew.worker import Parcel

AT_ONCE = 16


class Tree:
    """Made on the main thread, which is the only one that may ask the host for its state."""

    def __init__(self, host: Host, catalog: Catalog, options: Options) -> None:
        self.host, self.catalog, self.options = host, catalog, options
        self.share: Share = options.share or catalog.settings.share or "values"
        self.folder = Path.cwd()  # of the workers
        self.trace = Trace()
        self.jobs: dict[str, Job] = {}
        self.listeners: list[Callable[[Event], None]] = []
        self.on_close: list[Callable[[], None]] = []
        self.in_background = options.bg and host.attended
        self.store = Store(catalog.project, self._warn)
        self.desk = Desk(host, self.emit, {*options.allow, *catalog.settings.allow})
        self.slots = asyncio.Semaphore(AT_ONCE)
        self.choosing = asyncio.Lock()
        self.accepted: dict[ModelChoice | None, ModelChoice] = {}  # None: the first-run choice

        # What agents may see. `--only` leaves these to the named context.
        self.variables: dict[str, object] = {}
        self.notebook = Notebook.from_cells([])
        self.named_globals: set[str] = set()
        self.named_paths: list[Path] = []
        self.only_paths = self.named_paths if options.only else None
        self.parcel: Parcel | None = None
        self.setup: dict[int, str] = {}  # cells that each worker runs first, by position
        self.withheld: dict[str, str] = {}  # tool -> why

    def look_at(self, variables: Mapping[str, object]) -> None:
        self.mask = Mask(os.environ, variables)
        if not self.options.only:
            self.variables |= {k: v for k, v in variables.items() if not is_private(v)}

    def at_once(self, runs: int) -> None:
        self.slots = asyncio.Semaphore(runs)

    def masked(self, finding: Finding) -> Finding:
        mask = self.mask
        return replace(
            finding, message=mask(finding.message), test=mask(finding.test), fix=mask(finding.fix)
        )

    def masked_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.masked_json(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.masked_json(each) for each in value]
        return self.mask(value) if isinstance(value, str) else value

    def emit(self, event: Event) -> None:
        self.trace.apply(event)
        for listener in self.listeners:
            listener(event)

    def close(self) -> None:
        """Keep the trace, and let go of the user's data."""
        if not self.options.dry_run:
            self.store.write("runs", self.trace.root.id, self.trace.root.to_json())
        self.variables.clear()
        if self.parcel:
            self.parcel.close()
            self.parcel = None
        for close in self.on_close:
            close()

    def _warn(self, text: str) -> None:
        if self.trace.runs:
            self.emit(Notice(self.trace.root.id, text, "warning"))
