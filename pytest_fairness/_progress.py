"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pytest_fairness import _context


@contextmanager
def progress(total: int, description: str) -> Iterator[Callable[[int], object]]:
    """Give a function that advances a progress bar. Short work and logs show no bar."""
    stream = _context.current().terminal()
    if stream is None:
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(
        total=total, desc=description, file=stream, delay=1, leave=False, dynamic_ncols=True
    ) as bar:
        yield bar.update
