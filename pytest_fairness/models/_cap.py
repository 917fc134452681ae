"""The cap on a run's requests. Retries and probes count, since they may be billed too."""

import threading

from pytest_fairness import _context
from pytest_fairness._errors import ModelError

_lock = threading.Lock()


def spend(count: int = 1) -> None:
    """Count requests that are about to be sent, or raise if the run may not send them all."""
    context = _context.current()
    if context.planning:
        raise ModelError("--fairness-plan calls no model, and this test cannot go on without one.")
    if context.max_calls is None:
        return
    assert context.ledger is not None, "A cap comes with a file to count in."
    from filelock import FileLock

    # One byte a request: a process that dies while writing cannot spoil the count.
    with _lock, FileLock(f"{context.ledger}.lock"), context.ledger.open("ab") as ledger:
        if ledger.tell() + count > context.max_calls:
            raise ModelError(
                f"This run needs more than the {context.max_calls} requests that "
                "--fairness-max-calls allows. Raise the cap, or select fewer tests or cases."
            )
        ledger.write(b"." * count)
