"""Ids and seeds that are the same in every process and release."""

import hashlib
import json

from pytest_fairness import _context


def digest(*values: object, length: int = 12) -> str:
    """A hexadecimal id of JSON-like values that is the same in every process and release."""
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def derive_seed(*values: object, seed: int | None = None) -> int:
    """A 63-bit seed from ``values`` and ``seed``, which is by default the run's."""
    seed = _context.current().seed if seed is None else seed
    return int(digest(seed, *values, length=16), 16) >> 1
