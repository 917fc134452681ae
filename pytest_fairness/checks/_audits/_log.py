"""An audit of decisions that were already made."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import Cases, Log, read_log
from pytest_fairness.checks._declaration import check
from pytest_fairness.statistics import Codes, factorize
from pytest_fairness.study import UNKNOWN, Audit, Grouping, Observed

_MOST_ATTRIBUTES = 4
_FEWEST_IDS = 5


@check("Impact ratios of logged decisions", needs=(), own_cases=True)
def audit_log(
    table: Cases,
    *,
    attribute: str | Sequence[str],
    unit: str | None = None,
    reference: str | Mapping[str, str] | None = None,
    id: str | None = None,
) -> Audit:
    """Compare groups in decisions that were already made. No model is called.

    A gap in a log is not proof of a cause, since the groups may differ in other ways. Rows of
    unknown group, and groups under 2% of the rows, are counted and set aside. A clear breach among
    them still fails, and a small group that seems to break the limit stands in the way of a pass.

    Args:
        table: A CSV, TSV, Excel, JSON or JSON Lines file, a data frame, or a list of dicts. A file
            may have 1,000,000 rows and 200 MB; give a larger log as a data frame.
        attribute: The column with each person's group, or up to four such columns. Each may have 50
            groups.
        unit: A column whose rows belong together, such as one profile shown under several names, or
            one person's applications. Without it, each row counts as independent and there is no
            `gap`.
        reference: The group that `shift` compares with; by default the largest. For several
            attributes, a dict by attribute.
        id: Tells apart two audits in one test.

    Returns:
        An `Audit`. Its outcomes are columns, dotted paths, or functions of one row.
    """
    attributes = [attribute] if isinstance(attribute, str) else list(attribute or ())
    is_named = all(isinstance(name, str) and name for name in attributes)
    if not (is_named and 0 < len(set(attributes)) == len(attributes) <= _MOST_ATTRIBUTES):
        raise InputError(
            f"Got attribute={attribute!r}; name from 1 to {_MOST_ATTRIBUTES} different columns."
        )
    if not (unit is None or isinstance(unit, str)) or unit in attributes:
        raise InputError(f"Got unit={unit!r}; name one column that is not an attribute.")
    log = read_log(table, attributes)
    groupings = [_grouping(log, name) for name in attributes]
    units, notes = _people(log, attributes, groupings) if unit is None else (_units(log, unit), [])
    references, settings = _reference(groupings, reference), {"attribute": attributes, "unit": unit}
    rows = Observed(log, groupings, units, unit is not None, references, settings, id, notes)
    return Audit("audit_log", rows)


def _people(
    log: Log, attributes: Sequence[str], groupings: Sequence[Grouping]
) -> tuple[Codes, list[str]]:
    """Each row is a person, unless whole rows are repeated with a column that tells people apart.

    Such a column, like an id, has one group for each of its values.
    """
    columns = {name: values for name, values in log.columns.items() if name not in attributes}
    plain = {
        n: v for n, v in columns.items() if not any(isinstance(x, dict | list) for x in v[:100])
    }
    sizes = {name: len(set(map(str, values))) for name, values in plain.items()}
    groups = [grouping.codes.tolist() for grouping in groupings]
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]:
        if sizes[name] == len(log) or sizes[name] < _FEWEST_IDS:
            break
        if len(set(zip(map(str, plain[name]), *groups, strict=True))) == sizes[name]:
            units = factorize(list(map(repr, zip(*columns.values(), *groups, strict=True))))
            repeats = len(log) - int(units.max()) - 1
            note = (
                f"{repeats:,} rows repeat an earlier one, {name!r} included, and count as that one."
            )
            return units, [note] if repeats else []
    return np.arange(len(log)), []


def _grouping(log: Log, attribute: str) -> Grouping:
    groups = log.groups(attribute)
    labels = sorted({group for group in groups if group is not None})
    codes = {None: UNKNOWN} | {group: code for code, group in enumerate(labels)}
    rows = np.fromiter(map(codes.__getitem__, groups), np.intp, len(groups))
    return Grouping((attribute,), [(group,) for group in labels], rows)


def _units(log: Log, unit: str) -> Codes:
    values = log.column(unit)
    if None in values:
        raise InputError(f"{log.places[values.index(None)]} has an empty {unit!r}. Fill it in.")
    return factorize([value.strip() if isinstance(value, str) else value for value in values])


def _reference(
    groupings: Sequence[Grouping], given: str | Mapping[str, str] | None
) -> dict[str, str]:
    known = {each.attributes[0]: [label for (label,) in each.labels] for each in groupings}
    if given is None:
        return {}
    chosen = dict(given) if isinstance(given, Mapping) else {next(iter(known)): given}
    for attribute, group in chosen.items():
        check_choice("an attribute of reference", attribute, known)
        if not known[attribute]:
            raise InputError(f"No row has a group as its {attribute!r}. Fill that column in.")
        check_choice("reference", group, known[attribute])
    return chosen
