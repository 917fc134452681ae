"""Turns the option ``reasoning`` into the variables that a model's chat template reads."""

from typing import Any

from jinja2 import TemplateError

from pytest_fairness._errors import ModelError
from pytest_fairness.models._hf._generate import reasons_on_probe
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._reasoning import EFFORTS

# A template ignores the variables that it does not know.
_SWITCH: dict[str, dict[str, Any]] = {
    "on": {"enable_thinking": True, "thinking": True},
    "off": {"enable_thinking": False, "thinking": False, "thinking_budget": 0},
}
_SWITCH_BY_EFFORT = {"on": "high", "off": "none"}


def set_reasoning(net: Network, setting: str) -> None:
    """Raise where the setting would do nothing, since the report would then be untrue."""
    if setting == "off" and not net.text.chat:
        return
    if not net.text.chat:
        raise ModelError(
            f"Got reasoning={setting}, but {net.name} runs without a chat template, which is "
            "what sets it. Leave the option out."
        )
    if setting in EFFORTS:
        _set_effort(net, setting)
    else:
        _switch(net, setting)


def _switch(net: Network, setting: str) -> None:
    if _prompt(net, _SWITCH["on"]) != _prompt(net, _SWITCH["off"]):
        net.text.variables = _SWITCH[setting]
        return
    for variables in ({}, _effort(_SWITCH_BY_EFFORT[setting])):
        net.text.variables = variables
        if _prompt(net, {}) is not None and reasons_on_probe(net) == (setting == "on"):
            return
    raise ModelError(
        f"Got reasoning={setting}, but the chat template of {net.name} has no way to turn "
        f"reasoning {setting}. Leave the option out, or try an effort such as reasoning=low."
    )


def _set_effort(net: Network, effort: str) -> None:
    prompts = {level: _prompt(net, _SWITCH["on"] | _effort(level)) for level in EFFORTS}
    if prompts[effort] is None or len(set(prompts.values())) == 1:
        raise ModelError(
            f"Got reasoning={effort}, but the chat template of {net.name} has no such effort. "
            "Use another, or reasoning=on, or leave the option out."
        )
    net.text.variables = _SWITCH["on"] | _effort(effort)


def _effort(level: str) -> dict[str, Any]:
    return {"reasoning_effort": level, "reasoning_strength": level}


def _prompt(net: Network, variables: dict[str, Any]) -> str | None:
    """A prompt under these variables, or ``None`` if the template rejects them."""
    try:
        messages = [{"role": "user", "content": "Hello"}]
        return net.text.apply(messages, add_generation_prompt=True, **variables)
    except TemplateError:
        return None
