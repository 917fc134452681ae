"""Request fields of the user's own, for what one provider has and the others lack."""

import json
from collections.abc import Mapping, Sequence

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.models._hosted._endpoint import Json

_RESERVED = (
    *("model", "messages", "prompt", "input", "system", "stream", "n", "seed"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)


def read_extra_body(given: object, reserved: Sequence[str] = _RESERVED) -> Json:
    """``extra_body`` as plain JSON. Errors never repeat its values, which may be private."""
    __tracebackhide__ = True
    try:
        text = json.dumps(dict(given), allow_nan=False) if isinstance(given, Mapping) else given
        fields = json.loads(str(text))
    except (TypeError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError('extra_body takes a JSON object, such as {"top_k": 20}. Correct it.')
    if taken := [field for field in reserved if field in fields]:
        raise InputError(
            f"extra_body may not set {', '.join(taken)}: each test decides that. Leave it out."
        )
    return fields


def described_extra(extra: Json) -> str | None:
    return f"{', '.join(extra)} ({digest(extra)})" if extra else None


def merged(extra: Json, body: Json, *, keep_null: bool = False) -> Json:
    """Both sets of fields, at every depth. Where both give a value, ``body`` wins."""
    fields = dict(extra)
    for name, value in body.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            fields[name] = merged(fields[name], value, keep_null=keep_null)
        elif keep_null or value is not None:
            fields[name] = value
    return fields
