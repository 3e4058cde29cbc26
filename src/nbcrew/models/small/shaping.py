"""A schema as a small model can follow it, and its JSON as the schema wants it."""

from __future__ import annotations

import json
import re
from typing import Any

from nbcrew.models.types import json_object

Schema = dict[str, Any]


def goal(schema: Schema) -> str:
    """What to compute. Shown the schema itself, the model writes JSON in place of code."""
    wanted = [
        f"{name} ({field['description']})" if "description" in field else name
        for name, field in schema.get("properties", {}).items()
    ]
    return f"Compute and print: {', '.join(wanted)}" if wanted else ""


def loosened(schema: Schema) -> Schema:
    """Made to open a quote where it means to write a number, the model loses its first digits."""
    either = {name: {"anyOf": [{"type": "number"}, {"type": "string"}]} for name in _texts(schema)}
    return schema | {"properties": schema["properties"] | either} if either else schema


def fitted(answer: str, schema: Schema, output: str) -> str:
    """With text where the schema wants it, spelt as `output` has it."""
    if (fields := json_object(answer)) is None:
        return answer
    for name, value in fields.items():
        if isinstance(value, str):
            fields[name] = _as_printed(value, output)
        elif name in _texts(schema):
            fields[name] = str(value)
    return json.dumps(fields, ensure_ascii=False)


def _texts(schema: Schema) -> list[str]:
    """The fields that take any string."""
    return [
        name
        for name, field in schema.get("properties", {}).items()
        if field.get("type") == "string" and field.keys() <= {"type", "title", "description"}
    ]


def _as_printed(text: str, output: str) -> str:
    whole = rf"(?<!\w){re.escape(text)}(?!\w)"
    if re.search(whole, output):
        return text
    in_another_case = re.search(f"{whole}$", output, re.I | re.M)
    return in_another_case[0] if in_another_case else text
