"""Requirements against a baseline entry, and their records, without a pytest run around them."""

from pytest_fairness import _context
from pytest_fairness.reports import to_record
from pytest_fairness.verdict import Gate, Snapshot, accepting


class _Keeper:
    def __init__(self, gate):
        self._gate = gate

    def gate(self, requirement):
        return self._gate

    def settle(self, requirement, verdict):
        self.settled = requirement, verdict
        return verdict


def _settled(state, gate):
    with _context.use(observer=(keeper := _Keeper(gate))):
        state()
    return keeper.settled


def entry_of(state):
    """What an update stores for the requirement that ``state()`` puts."""
    requirement, verdict = _settled(state, Gate(None, is_recording=True))
    return accepting(Snapshot.of(requirement.evidence, 0.95), requirement, verdict._parts)


def against(entry, state):
    return _settled(state, Gate(entry))[1]


def record_of(state, baseline=None):
    settled = _settled(state, baseline and Gate(baseline))
    return to_record(*settled, test="t", key="k", model="m", baseline=baseline)
