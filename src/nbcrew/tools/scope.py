"""All that a tool may see and do. The policy behind each member lives in the runtime."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from nbcrew.events import Finding, Share

if TYPE_CHECKING:
    from nbcrew.context import Notebook
    from nbcrew.definitions import Agent, Catalog, Skill
    from nbcrew.host import Host
    from nbcrew.store import Store
    from nbcrew.worker import Worker

T = TypeVar("T")


class Scope(Protocol):
    @property
    def catalog(self) -> Catalog:
        """The project: its folder, settings, agents and skills."""

    @property
    def store(self) -> Store: ...

    @property
    def host(self) -> Host: ...

    @property
    def share(self) -> Share: ...

    @property
    def code_timeout(self) -> float: ...

    @property
    def variables(self) -> Mapping[str, object]:
        """The user's variables that this run may see."""

    @property
    def notebook(self) -> Notebook:
        """The cells that this run may see."""

    @property
    def only_paths(self) -> Sequence[Path] | None:
        """Under `--only`, the files that the user named; otherwise None."""

    @property
    def skills(self) -> Sequence[Skill]: ...

    async def worker(self) -> Worker:
        """This run's worker, once it is confined or the user has accepted that it isn't."""

    async def approve(
        self, permission: str, title: str, detail: str, language: str, *, always: bool = False
    ) -> None:
        """Return if the user says yes, or has already; else raise ToolError.

        With `always`, no earlier yes counts.
        """

    async def ask(self, question: str) -> str:
        """The user's answer; ToolError when nobody gives one."""

    async def on_main_thread(self, work: Callable[[], T]) -> T:
        """Do `work` on the user's waiting thread; ToolError when none is waiting."""

    def notice(self, text: str, level: Literal["info", "warning"] = "info") -> None: ...

    def report(self, progress: str) -> None: ...

    def record(self, finding: Finding) -> Finding:
        """Add to the ledger. A verdict whose step didn't run comes back as a suspicion."""

    async def delegate(
        self,
        task: str,
        agent: str | None,
        context: Sequence[str],
        resume: str | None,
        tools: Sequence[str] | None,
    ) -> str:
        """Start a child, and return its id."""

    async def consult(self, agent: Agent, task: str, variables: Mapping[str, object]) -> str:
        """The memo of a child that the user's own code defined."""

    async def wait_for(self, runs: Sequence[str] | None) -> str:
        """The endings and memos of those children, or of all not yet collected."""

    def steer(self, run: str, message: str) -> None: ...

    def stop(self, run: str) -> None: ...
