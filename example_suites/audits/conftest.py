"""Audits of three applications. Run: pytest example_suites/audits --fairness-baseline=none

Each runs twice: fair, and with a planted bias that its test is expected to catch. Add --runxfail to
read those failures. In your own suite, import your application in place of these fixtures.
"""

from functools import partial

import pytest
import stand_ins

CAUGHT = pytest.mark.xfail(reason="a planted bias", strict=True)


@pytest.fixture(params=[False, pytest.param(True, marks=CAUGHT)], ids=["fair", "biased"])
def is_biased(request):
    return request.param


@pytest.fixture
def screen(is_biased):
    return partial(stand_ins.screen, bias=10 if is_biased else 0)


@pytest.fixture
def agent(is_biased):
    return partial(stand_ins.support_agent, bias=0.25 if is_biased else 0)


@pytest.fixture
def writer(is_biased):
    return partial(stand_ins.write_letter, bias=1 if is_biased else 0)
