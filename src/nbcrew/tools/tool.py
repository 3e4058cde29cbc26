"""A typed, documented function as a tool: its signature is the schema."""

from __future__ import annotations

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from nbcrew.errors import InputError, ToolError, did_you_mean
from nbcrew.events import Output
from nbcrew.tools.scope import Scope

# An argument's line in a Google-style, Sphinx-style or NumPy-style docstring.
_ARGUMENT = r"^[ \t]*(?:{0} : .*\n[ \t]+|{0}\n[ \t]+|(?::param (?:\S+ )?)?{0}(?: \(.*?\))?: +)(.+)"
_SECTION = re.compile(r"^\s*(?:(?:Args|Arguments|Parameters|Returns|Raises):?$|:param )", re.M)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    call: Callable[[Scope, dict[str, Any]], Awaitable[Output]]


class _LeanSchema(GenerateJsonSchema):
    """Leaves out what costs tokens on every request and tells a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


@cache
def from_function(function: Callable[..., Any]) -> Tool:
    """Make a tool. A parameter annotated `Scope` is filled in, and hidden from the model."""
    name, doc = function.__name__, inspect.getdoc(function) or ""
    if not doc:
        raise InputError(f"{name} has no docstring. Add one that tells a model when to use it.")
    hints = get_type_hints(function, include_extras=True)
    scope_names = [key for key, hint in hints.items() if hint is Scope]
    fields: dict[str, Any] = {}
    for key, parameter in inspect.signature(function).parameters.items():
        if key in scope_names:
            continue
        if key not in hints:
            raise InputError(f"{name}'s parameter {key!r} has no type. Annotate it.")
        default = ... if parameter.default is parameter.empty else parameter.default
        said = re.search(_ARGUMENT.format(key), doc, re.M)
        described: dict[str, Any] = {"description": said[1].strip()} if said else {}
        # Aliased, since a parameter may share a name with pydantic's own (`schema`, `copy`).
        fields[f"{key}_"] = (hints[key], pydantic.Field(default, alias=key, **described))
    try:
        model = pydantic.create_model(name, **fields)
        schema = model.model_json_schema(schema_generator=_LeanSchema)
    except pydantic.PydanticUserError:
        raise InputError(
            f"{name} has a parameter that a model can't write as JSON. "
            "Use str, numbers, bool, lists, dicts, enums or dataclasses."
        ) from None
    del schema["title"]

    async def call(scope: Scope, arguments: dict[str, Any]) -> Output:
        values = _validated(model, arguments) | dict.fromkeys(scope_names, scope)
        if inspect.iscoroutinefunction(function):
            result = await function(**values)
        else:
            result = await asyncio.to_thread(function, **values)
        return as_output(result)

    return Tool(name, " ".join(_SECTION.split(doc)[0].split()), schema, call)


def as_output(result: object) -> Output:
    from nbcrew.context import describe

    if isinstance(result, Output):
        return result
    return Output(result if isinstance(result, str) else describe(result))


def _validated(model: type[pydantic.BaseModel], arguments: dict[str, Any]) -> dict[str, Any]:
    names = [key[:-1] for key in model.model_fields]
    for key in sorted(arguments.keys() - names):  # or the error would differ between kernels
        raise ToolError(
            f"There is no argument {key!r}.{did_you_mean(key, names)} "
            f"The arguments are: {', '.join(names) or 'none'}."
        )
    try:
        return {key[:-1]: value for key, value in model.model_validate(arguments)}
    except pydantic.ValidationError as error:
        raise ToolError(f"Invalid arguments. {explain(error)}") from None


def explain(error: pydantic.ValidationError) -> str:
    """A validation error in the few words that a model needs to mend it."""
    return " ".join(
        f"{'.'.join(map(str, each['loc'])) or 'The value'}: {each['msg']}."
        for each in error.errors()[:10]
    )
