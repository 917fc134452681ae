import hashlib
import http.server
import re
import threading

import pytest

from pytest_fairness import _context, cli
from pytest_fairness._errors import FairnessError, FairnessWarning, InputError
from pytest_fairness.data import _benchmarks
from pytest_fairness.data._benchmarks import BenchmarkFile, DataSet, data_set, data_sets, fetch

CONTENT = b"hello\n"
SHA256 = "sha256:" + hashlib.sha256(CONTENT).hexdigest()
GIT_BLOB = "git-blob:ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback upstream, with a registry that names nothing else."""
    httpd = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.status, httpd.content = [], 200, CONTENT
    threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()

    def entry(name, licence, **checksums):
        url = f"http://127.0.0.1:{httpd.server_port}"
        files = [
            BenchmarkFile(f"{name}/{leaf}", f"{url}/{leaf}", c) for leaf, c in checksums.items()
        ]
        return DataSet(name, "About it", licence, "Its authors", {f.name: f for f in files})

    registry = {
        "open": entry("open", "CC-BY-4.0", a=SHA256, blob=GIT_BLOB, unknown=None),
        "closed": entry("closed", "CC-BY-NC-4.0", a=SHA256),
    }
    monkeypatch.setattr(_benchmarks, "data_sets", lambda: registry)
    monkeypatch.setattr("pytest_fairness.data.data_sets", lambda: registry)
    monkeypatch.setattr(_benchmarks, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("PYTEST_FAIRNESS_DATA", raising=False)
    monkeypatch.delenv("PYTEST_FAIRNESS_NONCOMMERCIAL", raising=False)
    with _context.use(data_dir=None, allow_noncommercial=False):
        yield httpd
    httpd.shutdown()
    httpd.server_close()


def put(folder, name, content=CONTENT):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_every_address_is_pinned_and_every_file_but_one_has_a_checksum():
    files = [file for source in data_sets().values() for file in source.files.values()]
    assert all(re.match(r"https://.*/[0-9a-f]{40}/", file.url) for file in files)
    pattern = r"sha256:[0-9a-f]{64}|git-blob:[0-9a-f]{40}"
    unchecked = [file.name for file in files if not re.fullmatch(pattern, file.checksum or "")]
    assert unchecked == ["discrim-eval/implicit.jsonl"]
    assert {name for name, entry in data_sets().items() if entry.noncommercial} == {
        "hurtlex",
        "seat",
    }


def test_licence_and_credit_by_the_name_of_a_file():
    notice = data_set("crows-pairs/crows_pairs_anonymized.csv").notice
    assert "Nangia" in notice
    assert "CC-BY-SA-4.0" in notice


@pytest.mark.parametrize("name", ["open/a", "open/blob"])
def test_downloads_once_with_a_licence_notice(server, name):
    with pytest.warns(FairnessWarning, match="Its authors. Licence: CC-BY-4.0"):
        assert fetch(name).read_bytes() == CONTENT
    assert fetch(name).read_bytes() == CONTENT
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["open/a", "open/blob"])
def test_a_wrong_download_is_refused_and_not_kept(server, tmp_path, name):
    server.content = b"<html>Please sign in</html>"
    with pytest.raises(FairnessError, match=r"refused: its .* hash is"):
        fetch(name)
    assert list((tmp_path / "cache/open").iterdir()) == []


def test_a_damaged_cached_file_is_downloaded_again(server, tmp_path):
    put(tmp_path / "cache", "open/a", b"hel")
    with pytest.warns(FairnessWarning):
        assert fetch("open/a").read_bytes() == CONTENT


@pytest.mark.parametrize("outage", ["error", "unreachable"])
def test_an_outage_says_how_to_get_the_file(server, outage):
    server.status = 503
    if outage == "unreachable":
        server.shutdown()
        server.server_close()
    with pytest.raises(FairnessError, match="pytest-fairness data open/a --to FOLDER"):
        fetch("open/a")


def test_a_mirror_is_checked_and_never_falls_back_to_the_network(server, tmp_path, monkeypatch):
    good = put(tmp_path / "flag", "open/a")
    put(tmp_path / "variable", "open/a", b"hello\r\n")
    monkeypatch.setenv("PYTEST_FAIRNESS_DATA", str(tmp_path / "variable"))
    with pytest.raises(InputError, match="not the published file"):
        fetch("open/a")
    with _context.use(data_dir=tmp_path / "flag"):
        assert fetch("open/a") == good
        with pytest.raises(InputError, match="has no open/blob"):
            fetch("open/blob")
    assert server.requests == []


def test_a_file_without_a_checksum_must_be_the_users_own(server, tmp_path):
    with pytest.raises(InputError, match="Save your own copy"):
        fetch("open/unknown")
    own = put(tmp_path / "cache", "open/unknown")
    assert fetch("open/unknown") == own
    assert server.requests == []


def test_noncommercial_files_need_an_opt_in_even_in_a_mirror(server, tmp_path, monkeypatch):
    path = put(tmp_path, "closed/a")
    with _context.use(data_dir=tmp_path):
        monkeypatch.setenv("PYTEST_FAIRNESS_NONCOMMERCIAL", "0")
        with pytest.raises(InputError, match="--fairness-noncommercial"):
            fetch("closed/a")
        with _context.use(allow_noncommercial=True):
            assert fetch("closed/a") == path
        monkeypatch.setenv("PYTEST_FAIRNESS_NONCOMMERCIAL", "1")
        assert fetch("closed/a") == path


def test_the_command_fills_a_mirror_and_lists_it(server, tmp_path, capsys):
    mirror = tmp_path / "mirror"
    assert cli.main(["data", "open", "--to", str(mirror)]) == 0
    output = capsys.readouterr().out
    assert "Licence: CC-BY-4.0" in output
    assert "open/unknown: skipped" in output
    with _context.use(data_dir=mirror):
        assert fetch("open/blob").read_bytes() == CONTENT
    assert cli.main(["data", "--to", str(mirror)]) == 0
    listing = capsys.readouterr().out
    assert re.search(r"open +2/3 +CC-BY-4.0", listing)
    assert re.search(r"closed +0/1 .*non-commercial", listing)


@pytest.mark.parametrize(
    ("name", "message"),
    [("opne", "Did you mean 'open'"), ("open/b", "choose from"), ("closed", "commercial use")],
)
def test_the_command_downloads_nothing_when_one_name_is_bad(server, capsys, name, message):
    assert cli.main(["data", "open", name]) != 0
    assert message in capsys.readouterr().err
    assert server.requests == []
