import re

import pytest
from support.reports import decisions, part, record, report

from pytest_fairness.reports._html import render_html
from pytest_fairness.reports._plots import Axis, heat_map


def test_the_axis_is_linear_and_holds_every_interval_limit_and_baseline():
    axis = Axis(decisions())
    assert 0 < axis.at(-0.86) < axis.at(0.25) < 100
    assert axis.at(0) == pytest.approx((axis.at(-0.25) + axis.at(0.25)) / 2, abs=0.01)
    assert axis.bands == [(axis.at(-0.25), axis.at(0.25))]
    assert [label for _, label in axis.ticks()] == ["-0.75", "-0.5", "-0.25", "0", "0.25"]


def test_an_open_end_runs_to_the_edge():
    axis = Axis(record(high=None))
    assert axis.bands == [(0, axis.at(0.1))]
    assert axis.whisker(record(high=None)) == (axis.at(0), 100)


@pytest.mark.parametrize("value", [0.0, 1e-300, 5.0, -1e308, 1e308])
def test_odd_figures_still_give_a_plot(value):
    grid = {"rows": ["a"], "columns": ["b"], "values": [[value]]}
    odd = record(value=value, low=value, high=value, ideal=None, allowed=[], grid=grid)
    places = re.findall(r' c?x[12]?="([^"]*)%"', render_html(report(odd)))
    assert places
    assert all(0 <= float(place) <= 100 for place in places)


def test_the_heat_map_has_the_most_uneven_case_first_and_keeps_signs():
    sample = decisions()
    sample["grid"]["rows"].reverse()
    sample["grid"]["values"].reverse()
    name, cells = heat_map(sample, sample["grid"]).rows[0]
    assert name == "small business loan"
    assert [cell.shade for cell in cells] == [-5, -1, 0, 0]


def test_noise_far_inside_the_limit_is_not_coloured():
    grid = {"rows": ["a"], "columns": ["b"], "values": [[0.001]]}
    assert heat_map(decisions(), grid).rows[0][1][0].shade == 0


def test_several_models_get_a_model_by_check_table():
    page = render_html(report(decisions("before"), decisions("after"), record(model="after")))
    table = page[page.index('class="overview"') : page.index("</table>")]
    assert re.findall(r'<th scope="col">(\w+)', table) == ["Side", "before", "after"]
    assert table.count('class="cell"') == 3
    assert table.count("not measured") == 1


def test_a_record_without_figures_and_an_empty_run_render():
    example = record(
        name="hypothesis", status="fail", value=None, low=None, high=None, allowed=[], model=None
    )
    assert 'class="forest"' not in render_html(report(example))
    assert "<h1>Nothing was measured</h1>" in render_html(report())


def test_a_partial_run_says_so():
    assert "results are partial" in render_html(report(record(parts=[part("a", 0)]), partial=True))
