"""What each provider's reason for ending a reply means."""

from typing import Literal

Ending = Literal["stop", "length", "tool_call", "refused", "blocked", "cut_off", "failed"]

# Only a known good ending can be scored. Any that is not listed is ``failed``.
_ENDINGS: dict[Ending, tuple[str, ...]] = {
    "stop": ("stop", "stop_sequence", "end_turn", "eos", "eos_token", "completed"),
    "length": ("length", "model_length", "max_tokens", "max_output_tokens"),
    "tool_call": ("tool_calls", "tool_use", "function_call"),
    "refused": ("refusal",),
    "blocked": ("content_filter", "safety", "prohibited_content", "recitation", "sensitive"),
    "cut_off": ("model_context_window_exceeded", "reasoning_deadline_exceeded"),
}
_SERVER_GAVE_UP = ("error", "abort", "failed", "cancelled", "insufficient_system_resource")


def ending_of(reason: object) -> Ending:
    """Raises ``ValueError`` if the server gave up, so that the request can be tried again."""
    # Gemini adds a detail after a colon.
    name = str(reason).partition(":")[0].lower()
    if name in _SERVER_GAVE_UP:
        raise ValueError("the server gave up")
    return next((ending for ending, names in _ENDINGS.items() if name in names), "failed")
