"""What a view is told, and what it may ask for."""

from typing import Literal, Protocol

from nbcrew.events import Answer, Event

Detail = Literal["full", "steps", "answer"]


class Controls(Protocol):
    """What the buttons do. Each may be called from any thread, and returns at once."""

    def stop(self, run_id: str) -> None: ...

    def steer(self, run_id: str, text: str) -> None: ...

    def answer(self, question_id: str, answer: Answer) -> None: ...

    def follow_up(self, text: str) -> None: ...

    def rerun_fresh(self) -> None: ...

    def insert(self, source: str) -> None: ...


class View(Protocol):
    @property
    def takes_answers(self) -> bool:
        """Whether questions are shown with buttons."""

    def update(self, event: Event) -> None:
        """Take note of an event that the trace has applied. Cheap, from any thread."""

    def close(self) -> None:
        """Leave the final card. From any thread; a second call does nothing."""
