import threading

import numpy as np
import pytest

from pytest_fairness import Reply, _context, as_model
from pytest_fairness.models._backend import Answer, Tokens
from pytest_fairness.models._memo import CODECS, Cache


def test_the_oldest_results_make_room(tmp_path):
    cache = Cache(tmp_path, max_bytes=100_000)
    keys = [b"%d" % i for i in range(300)]
    for key in keys:
        cache.put([(key, bytes(1000))])
    kept = cache.get(keys)
    cache.close()
    assert keys[-1] in kept
    assert keys[0] not in kept
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 120_000


@pytest.mark.filterwarnings("error")
def test_racing_openers_lose_nothing(tmp_path):
    def write(worker):
        cache = Cache(tmp_path)
        for i in range(20):
            cache.put([(b"%d-%d" % (worker, i), b"x")])
        cache.close()

    threads = [threading.Thread(target=write, args=(worker,)) for worker in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    cache = Cache(tmp_path)
    assert len(cache.get([b"%d-%d" % (w, i) for w in range(6) for i in range(20)])) == 120
    cache.close()


def test_samples_stay_apart_and_failures_are_not_kept(tmp_path):
    replies = iter(["a", "b", Reply("", "failed"), "c"])

    def app(prompt):
        return next(replies)

    with _context.use(cache_dir=tmp_path):
        first = as_model(app, version="1").generate(["p"] * 3)
        second = as_model(app, version="1").generate(["p"] * 3)
    assert (first, first[2].status, second) == (["a", "b", ""], "failed", ["a", "b", "c"])


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ("generate", Reply("\ud800 é", "refused")),
        ("logprobs", -np.inf),
        ("answer", Answer((-0.1, -np.inf), "ok", True)),
        ("fill_mask", {"she": 0.6, "he": 0.1}),
        ("tokenize", Tokens((1, 2), ((0, 0), (0, 3)))),
        ("masked_logprobs", (-1.0, -2.5)),
    ],
)
def test_results_come_back_as_they_went_in(operation, result):
    again = CODECS[operation].decode(CODECS[operation].encode(result))
    assert (again, type(again)) == (result, type(result))
    assert getattr(again, "status", None) == getattr(result, "status", None)
