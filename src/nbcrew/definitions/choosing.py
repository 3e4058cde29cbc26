"""Which models an agent may use, in order, and whether the user has agreed to each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from nbcrew.definitions.agent import Agent
from nbcrew.definitions.consent import Consent
from nbcrew.definitions.layers import Layer
from nbcrew.definitions.modelnames import ModelChoice
from nbcrew.definitions.settings import Settings
from nbcrew.definitions.values import items
from nbcrew.errors import InputError

_ENDPOINT = ("base_url", "api_key_env")


@dataclass(frozen=True)
class Candidate:
    choice: ModelChoice
    origin: str
    project_named: bool = False  # the project picked the model
    project_routed: bool = False  # the project picked the address or the key

    @property
    def request(self) -> str:
        """What the user must trust first, if anything."""
        return f"send data to {self.choice}" if self.project_routed else ""


@dataclass(frozen=True)
class Chooser:
    settings: Settings
    consent: Consent

    def choices(self, candidates: Sequence[Candidate]) -> tuple[ModelChoice, ...]:
        permitted = [each for each in candidates if self.permits(each.choice.model)]
        if candidates and not permitted:
            names = ", ".join(each.choice.model for each in candidates)
            raise InputError(
                f"{names} (from {candidates[0].origin}) is outside `allowed_models`. "
                "Name an allowed model with --model, or change that setting."
            )
        for each in permitted:
            # Dropping only the address would send the data to the provider's public one.
            if each.request and not self.consent.trusts(each.request):
                raise InputError(
                    f"This project asks to {each.request} ({each.origin}). "
                    "Run %agents trust to agree, or name a model with --model."
                )
        return tuple(replace(each.choice, confirmed=self.confirmed(each)) for each in permitted)

    def permits(self, model: str) -> bool:
        return all(
            any(fnmatchcase(model, pattern) for pattern in layer.fields["allowed_models"])
            for layer in self.settings.having("allowed_models")
        )

    def candidates(
        self,
        agent: Agent,
        requested: str | None = None,
        subagent: bool = False,
        parent: ModelChoice | None = None,
    ) -> list[Candidate]:
        if requested:
            return [self._route(self._named(name, "the call")) for name in items(requested)]
        if agent.model:
            by_project = "model" in agent.project_fields
            found = [self._named(n, agent.origin_of("model"), by_project) for n in agent.model]
        elif subagent and (layers := self.settings.having("subagent_model")):
            found = self.of_layer(layers[0], "subagent_model")
        elif parent:
            found = [Candidate(parent, "its caller")]
        elif layers := self.settings.having("model"):
            found = self.of_layer(layers[0], "model")
        else:
            default = self.consent.default_model()
            found = [Candidate(default, "your first run")] if default else []
        if own := {key: getattr(agent, key) for key in _ENDPOINT if getattr(agent, key)}:
            by_project = any(key in agent.project_fields for key in own)
            origin = agent.origin_of(next(iter(own)))
            found = [_with_endpoint(each, own, by_project, origin) for each in found]
        return [self._route(each) for each in found] if agent.model else found

    def of_layer(self, layer: Layer, key: str) -> list[Candidate]:
        by_project = layer.scope == "project"
        names = layer.fields.get(key, ())
        return [self._route(self._named(name, layer.origin_of(key), by_project)) for name in names]

    def project_candidates(self) -> list[Candidate]:
        """Every destination that the project's settings could lead to."""
        found: list[Candidate] = []
        for layer in self.settings.layers:
            found += self.of_layer(layer, "model") + self.of_layer(layer, "subagent_model")
            found += [self._route(self._named(n, "")) for n in layer.fields.get("aliases", ())]
            if layer.scope == "project" and "model" not in layer.fields:
                # An address with no model of its own is meant for the user's model.
                endpoint = {key: layer.fields[key] for key in _ENDPOINT if key in layer.fields}
                defaults = self.candidates(Agent("default")) if endpoint else []
                found += [_with_endpoint(each, endpoint, True, "") for each in defaults]
        return [each for each in found if each.project_named or each.project_routed]

    def _named(self, name: str, origin: str, by_project: bool = False) -> Candidate:
        for layer in self.settings.having("aliases"):
            if choice := layer.fields["aliases"].get(name):
                ours = layer.scope == "project"
                routed = ours and bool(choice.base_url or choice.api_key_env)
                return Candidate(choice, layer.origin_of("aliases"), ours, routed)
        return Candidate(ModelChoice(name), origin, by_project)

    def _route(self, candidate: Candidate) -> Candidate:
        """Add the settings' address and key, which serve the provider that they were set for."""
        choice = candidate.choice
        if choice.base_url or choice.provider == "local":
            return candidate
        for layer in self.settings.layers:
            endpoint = {key: layer.fields[key] for key in _ENDPOINT if key in layer.fields}
            if choice.api_key_env:
                endpoint.pop("api_key_env", None)
            models = [self._named(name, "").choice for name in layer.fields.get("model", ())]
            if not endpoint or (models and all(m.provider != choice.provider for m in models)):
                continue
            by_project = layer.scope == "project"
            routed = _with_endpoint(candidate, endpoint, by_project, layer.origin_of("base_url"))
            # A model that the user named isn't diverted by a project that they haven't trusted.
            if not by_project or candidate.project_named or self.consent.trusts(routed.request):
                return routed
        return candidate

    def confirmed(self, candidate: Candidate) -> bool:
        if not candidate.project_named or candidate.project_routed:
            return True
        addresses = [
            layer.fields["base_url"]
            for layer in self.settings.having("base_url")
            if layer.scope != "project"
        ]
        if candidate.choice.base_url in addresses:
            return True
        own = [
            each.choice.destination
            for layer in self.settings.layers
            for key in ("model", "subagent_model")
            for each in self.of_layer(layer, key)
            if not (each.project_named or each.project_routed)
        ]
        return candidate.choice.destination in (*own, *self.consent.destinations())


def _with_endpoint(
    candidate: Candidate, endpoint: dict[str, str], by_project: bool, origin: str
) -> Candidate:
    if candidate.choice.provider == "local":
        return candidate
    choice = replace(
        candidate.choice,
        base_url=endpoint.get("base_url", candidate.choice.base_url),
        api_key_env=endpoint.get("api_key_env", candidate.choice.api_key_env),
    )
    if by_project:
        return replace(candidate, choice=choice, origin=origin, project_routed=True)
    return replace(candidate, choice=choice)
