"""`--schema`: an answer as a validated value."""

import json
from typing import Any

import pydantic

from nbcrew.errors import InputError
from nbcrew.tools.tool import explain


class Shape:
    def __init__(self, cls: type) -> None:
        try:
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(cls)
            self.json_schema = self._adapter.json_schema()
        except pydantic.PydanticUserError:
            raise InputError(
                f"{cls!r} can't be a schema. Give a pydantic model or a dataclass."
            ) from None
        self.request = (
            f"Give your final answer as JSON alone, in this schema: {json.dumps(self.json_schema)}"
        )

    def parse(self, answer: str) -> Any:
        """The value; ValueError says what to mend."""
        text = answer.strip().removeprefix("```json").strip("`")
        try:
            return self._adapter.validate_json(text)
        except pydantic.ValidationError as error:
            raise ValueError(explain(error)) from None
