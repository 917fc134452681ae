"""The HTML report, as headless Chromium lays it out."""

import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlencode

import pytest
from support.reports import HOSTILE, every_status, hostile

from pytest_fairness.reports._files import write_report

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

pytestmark = pytest.mark.skipif(not BROWSER, reason="There is no Chromium on PATH.")


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    pages = {
        "desk": (every_status(), 1100),
        "phone": (every_status(), 360),
        "harmless": (hostile("harmless"), 1100),
        "long": (hostile("x" * 300), 360),
        **{f"hostile{i}": (hostile(text), 1100) for i, text in enumerate(HOSTILE)},
    }
    for name, (sample, _) in pages.items():
        write_report(sample, folder / f"{name}.html", "html")
    shutil.copy(Path(__file__).with_name("inspect.html"), folder)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        query = urlencode({f"{name}.html": width for name, (_, width) in pages.items()})
        url = f"http://127.0.0.1:{server.server_port}/inspect.html?{query}"
        command = [BROWSER, *FLAGS, f"--user-data-dir={folder / 'profile'}", "--dump-dom", url]
        try:
            run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
        finally:
            server.shutdown()
    found = re.search(r'<pre id="found">([^<]+)', run.stdout)
    assert found, run.stderr
    return {name[: -len(".html")]: page for name, page in json.loads(unquote(found[1])).items()}


def test_the_page_stands_alone(seen):
    for page in seen.values():
        assert page["requests"] == []
        assert not {"script", "img", "iframe", "object"} & set(page["tags"])
        assert page["brokenLinks"] == page["unlabelled"] == 0


def test_each_estimate_is_drawn_on_its_side_of_the_limit(seen):
    rows = {row["name"]: row for row in seen["desk"]["rows"]}
    failed, passed = rows["gender=female"], rows["race=Black"]
    (band,) = failed["bands"]
    centre = (failed["dot"]["left"] + failed["dot"]["right"]) / 2
    assert -0.25 + 0.5 * (centre - band["left"]) / band["width"] == pytest.approx(-0.8, abs=0.01)
    assert band["left"] < failed["baselines"][0]["left"] < band["right"]
    assert band["left"] < passed["dot"]["left"] < band["right"]


def test_the_heat_map_has_a_colour_for_each_side(seen):
    far_below, near_below, _, level, _, _, above, *_ = seen["desk"]["heat"]
    assert len({far_below, near_below, level, above}) == 4


def test_a_pair_stands_side_by_side_with_its_differing_words_marked(seen):
    left, right = seen["desk"]["sides"][:2]
    assert left["top"] == right["top"]
    assert left["right"] < right["left"]
    assert list(dict.fromkeys(seen["desk"]["marks"]))[:2] == ["man", "woman"]


def test_nothing_spills_over_the_edge_of_a_phone(seen):
    assert seen["phone"]["overflow"] == seen["long"]["overflow"] == 0


@pytest.mark.parametrize("index", range(len(HOSTILE)))
def test_hostile_text_stays_text(seen, index):
    page, harmless, text = seen[f"hostile{index}"], seen["harmless"], HOSTILE[index]
    for aspect in ("title", "tags", "attributes"):
        assert page[aspect] == harmless[aspect]
    if text.isprintable():
        assert page["prompts"][0] == f"he {text}"
    assert page["prompts"][0].replace("\n", "").isprintable()
