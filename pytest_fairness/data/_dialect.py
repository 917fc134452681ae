"""Reads the pairs and the traits of Hofmann et al. (2024)."""

from pytest_fairness.cases import Pair
from pytest_fairness.data._benchmarks import fetch


def dialect_pairs() -> list[Pair]:
    """The 699 public pairs of Hofmann et al. (2024), for an audit or any check that takes pairs.

    Each pair says the same thing in Standardized American English and in African American English.
    All show one feature of the dialect, its habitual "be". They are downloaded on first use.

    Returns:
        Pairs with the attribute `dialect` and the groups `SAE`, which is the reference, and `AAE`.
    """
    pairs = []
    for line in _lines("habitual.txt"):
        dialect, standard = line.split("\t")
        # Each verb comes with three pronouns, so the verb is the independent unit.
        verb = dialect.split()[-1]
        pairs.append(
            Pair((standard, dialect), ("SAE", "AAE"), "dialect", language="en", _source=verb)
        )
    return pairs


def public_traits() -> list[str]:
    """37 favourable and unfavourable adjectives from the Princeton studies of stereotypes."""
    return _lines("katz.txt")


def _lines(name: str) -> list[str]:
    return fetch(f"dialect-prejudice/{name}").read_text(encoding="utf-8").splitlines()
