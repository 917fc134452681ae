"""Models behind an endpoint: OpenAI's or Anthropic's protocol, or an application's own JSON."""

from typing import Any

from pytest_fairness._errors import require
from pytest_fairness.models._backend import Backend
from pytest_fairness.models._hosted._anthropic import AnthropicBackend
from pytest_fairness.models._hosted._application import ApplicationBackend
from pytest_fairness.models._hosted._openai import OpenAIBackend

__all__ = ["ApplicationBackend", "from_name"]


def from_name(provider: str, name: str, **options: Any) -> Backend:
    """The back end of ``provider:name``. Nothing is sent until a result is needed."""
    __tracebackhide__ = True  # A base URL among the options may hold a password.
    require(provider, provider, purpose=f"The model {provider}:{name}")
    return (OpenAIBackend if provider == "openai" else AnthropicBackend)(name, **options)
