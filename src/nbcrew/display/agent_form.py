"""The form behind `%agents edit`."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from html import escape
from typing import Any

import ipywidgets as widgets

from nbcrew.definitions import THINKING_LEVELS, Agent, Catalog, editing, load_catalog, toolnames
from nbcrew.errors import InputError

_MODES = {
    "tweak": "Tweak: change settings, and keep getting updates to the prompt",
    "fork": "Fork: make a full copy, prompt and all",
}
_TEXTS = ("name", "title", "description", "color", "icon")


def rank_models(models: Sequence[str], suggestions: Sequence[str]) -> list[str]:
    """Those most like the agent's suggestions first; otherwise in the order given."""
    wanted = [_plain(each) for each in suggestions]

    def likeness(model: str) -> float:
        name = _plain(model.rpartition("/")[2])
        scores = ((each in name) + SequenceMatcher(None, each, name).ratio() for each in wanted)
        return max(scores, default=0)

    return sorted(dict.fromkeys(models), key=likeness, reverse=True)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


class AgentForm:
    def __init__(self, catalog: Catalog, agent: Agent, models: Sequence[str]) -> None:
        self._folder, self._modes = catalog.folder, editing.modes_for(catalog, agent)
        self._agent = agent = editing.draft_of(catalog, agent)
        wide = {"layout": {"width": "95%"}}
        self.fields: dict[str, Any] = {
            key: widgets.Text(getattr(agent, key) or "", description=key.title(), **wide)
            for key in _TEXTS
        }
        # Its own list may name itself, or an agent that only some notebook registers.
        delegates = list(dict.fromkeys(agent.delegates))
        others = [name for name in catalog.agents if name not in (agent.name, *delegates)]
        self.fields |= {
            "model": widgets.TagsInput(value=list(agent.model), allow_duplicates=False),
            "thinking": widgets.Dropdown(
                options=[("inherit", ""), *((level, level) for level in THINKING_LEVELS)],
                value=agent.thinking or "",
                description="Thinking",
            ),
            "delegates": widgets.TagsInput(
                value=delegates, allowed_tags=delegates + others, allow_duplicates=False
            ),
            "instructions": widgets.Textarea(
                agent.instructions, description="Instructions", rows=12, **wide
            ),
        }
        self.picker = widgets.Combobox(
            options=rank_models(models, agent.model_suggestions),
            description="Add model",
            placeholder="provider/model, then Enter",
            continuous_update=False,
            **wide,
        )
        self._ticked = toolnames.declared(agent.tools, agent.blocked_tools)
        self.tools = {
            name: widgets.Checkbox(
                name in self._ticked, description=name, indent=False, layout={"width": "150px"}
            )
            for name in toolnames.expand(["all"])
        }
        self.mode = widgets.RadioButtons(
            options=[(_MODES.get(mode, mode), mode) for mode in self._modes],
            value=self._modes[0] if len(self._modes) == 1 else None,
            **wide,
        )
        self.for_user = widgets.Checkbox(description="For all my projects", indent=False)
        self.save = widgets.Button(description="Save", button_style="primary")
        self.status = widgets.HTML()
        self.picker.observe(self._add_model, "value")
        self.mode.observe(self._unlock, "value")
        self.save.on_click(self._save)
        self._unlock()
        self.widget = self._lay_out()
        self._say(" ".join(agent.problems))

    def changes(self) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for key, field in self.fields.items():
            value = tuple(field.value) if isinstance(field.value, list) else field.value or None
            if not getattr(field, "disabled", False) and value != getattr(self._agent, key):
                changes[key] = value if key not in ("name", "instructions") else value or ""
        ticked = [name for name, box in self.tools.items() if box.value]
        if set(ticked) != self._ticked or self._agent.problems:
            changes["tools"] = toolnames.compact(ticked)
            if self._agent.blocked_tools:
                changes["blocked_tools"] = ()
        return changes

    def _lay_out(self) -> Any:
        def labelled(label: str, widget: Any) -> Any:
            layout = {"width": "80px", "min_width": "80px", "justify_content": "flex-end"}
            return widgets.HBox(
                [widgets.Label(label, layout={**layout, "display": "flex"}), widget]
            )

        boxes = widgets.Box(list(self.tools.values()), layout={"flex_flow": "row wrap"})
        choosing = self._modes != ("edit",)
        return widgets.VBox(
            [
                *([self.mode] if choosing else []),
                *(self.fields[key] for key in _TEXTS),
                labelled("Models", self.fields["model"]),
                self.picker,
                self.fields["thinking"],
                labelled("Tools", boxes),
                labelled("Delegates", self.fields["delegates"]),
                self.fields["instructions"],
                widgets.HBox([self.save, *([self.for_user] if choosing else [])]),
                self.status,
            ],
            layout={"max_width": "860px"},
        )

    def _unlock(self, change: object = None) -> None:
        mode = self.mode.value
        for control in (*self.fields.values(), *self.tools.values(), self.picker, self.save):
            if control.has_trait("disabled"):
                control.disabled = mode is None
        for key in ("name", "instructions"):
            self.fields[key].disabled = mode in (None, "tweak")

    def _add_model(self, change: dict[str, str]) -> None:
        chosen, model = self.fields["model"], change["new"].strip()
        if model and model not in chosen.value:
            chosen.value = [*chosen.value, model]
        self.picker.value = ""

    def _save(self, button: object) -> None:
        catalog, changes = load_catalog(self._folder), self.changes()
        try:
            path = editing.save(catalog, self._agent, changes, self.mode.value, self.for_user.value)
        except InputError as error:
            self._say(f"Not saved. {error}")
            return
        # Later saves go to the file that now exists.
        catalog = load_catalog(self._folder)
        self._agent = editing.draft_of(catalog, catalog.find(changes.get("name", self._agent.name)))
        self._ticked = {name for name, box in self.tools.items() if box.value}
        if self.mode.value == "fork":
            self.mode.options = [(f"Edit {path.name}", "edit")]
            self.mode.value = "edit"
        self._say(f"Saved {path}. The next run uses it.")

    def _say(self, text: str) -> None:
        self.status.value = f'<div role="status">{escape(text)}</div>'
