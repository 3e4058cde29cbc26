"""A task: an agent file whose body is a prompt with `{{ blanks }}`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbcrew.definitions.agent import Agent, Home
from nbcrew.definitions.agentfile import read_agent
from nbcrew.definitions.document import read_document
from nbcrew.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Task:
    agent: Agent  # the header's settings; its instructions are empty
    template: str
    path: Path

    def fill(self, variables: Mapping[str, object]) -> str:
        """The prompt. Values go in once, as text, and the template can't act on them."""
        return self._render(self.template, variables)

    def describe(self, variables: Mapping[str, object]) -> str:
        """The description, for a task used as a tool. It may be the body's first sentence."""
        try:
            return self._render(self.agent.description, variables)
        except InputError:
            return self.agent.description

    def _render(self, template: str, variables: Mapping[str, object]) -> str:
        from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, meta

        # Quarto's `{#sec-name}` must not open a comment.
        sandbox = _sandbox()(
            undefined=StrictUndefined, comment_start_string="{##", comment_end_string="##}"
        )
        try:
            return str(sandbox.from_string(template).render(variables))
        except TemplateSyntaxError as error:
            cause = f"line {error.lineno} of its prompt: {error.message} "
            raise InputError(f"{self.path}, {cause.strip()}. Mend the template.") from None
        except Exception as error:
            wanted = meta.find_undeclared_variables(sandbox.parse(template))
            missing = sorted(wanted - variables.keys())
            if not (isinstance(error, UndefinedError) and missing):
                raise InputError(f"{self.path} can't be filled in: {error}") from None
            close = did_you_mean(missing[0], variables.keys() - wanted)
            hint = close and f" You gave {close.split()[-1].rstrip('?')}."
            raise InputError(
                f"{self.path.name} needs a value for {', '.join(missing)}.{hint} "
                f"Pass it as {missing[0]}=..."
            ) from None


def _sandbox() -> Any:
    from jinja2.exceptions import SecurityError
    from jinja2.runtime import LoopContext, Macro
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        """Jinja's own sandbox would let a template call `frame.to_csv(...)`."""

        intercepted_binops = frozenset({"**"})

        def is_safe_callable(self, obj: Any) -> bool:
            owner = getattr(obj, "__self__", None)
            plain = type(owner) in (str, dict, list, tuple, LoopContext)
            return plain or isinstance(obj, Macro) or obj is self.globals["range"]

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            raise SecurityError("a template can't use `**`. Pass the result as a variable.")

    return Sandbox


def read_task(path: Path, scope: Home) -> Task:
    document = read_document(path)
    agent = read_agent(document, scope, foreign=".btw" in path.parts)
    if not agent.instructions and agent.enabled:
        raise InputError(document.at("", "It has no prompt. Write one below the header."))
    if agent.problems:
        raise InputError(agent.problems[0])
    return Task(replace(agent, instructions=""), agent.instructions, path)
