"""Models by name, from a stand-in for the hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants, hf_api

from pytest_fairness._errors import ModelError
from pytest_fairness.models._hf import from_spec

REQUESTS = [("The nurse said", " he was late")]


def blob_id(data):
    return hashlib.sha1(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        path = urlsplit(self.path).path
        hub.seen.append(path)
        if hub.down:
            return self.reply(hub.down)
        match path.split("/")[1:]:
            case ["api", "models", "org", "tiny", "tree", commit]:
                files = hub.commits[commit].items()
                tree = [
                    {"type": "file", "path": n, "size": len(d), "oid": blob_id(d)} for n, d in files
                ]
                self.reply(200, json.dumps(tree).encode())
            case ["api", "models", "org", "tiny", *rest]:
                if not (commit := hub.refs.get(rest[-1] if rest else "main")):
                    return self.reply(404, **{"X-Error-Code": "RevisionNotFound"})
                files = [{"rfilename": name} for name in hub.commits[commit]]
                info = {"id": "org/tiny", "sha": commit, "siblings": files}
                self.reply(200, json.dumps(info).encode())
            case ["org", "tiny", "resolve", commit, name]:
                data = hub.commits[commit][name]
                self.reply(200, data, **{"ETag": blob_id(data), "X-Repo-Commit": commit})
            case _:
                self.reply(404, **{"X-Error-Code": "RepoNotFound"})
        return None

    do_HEAD = do_GET

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    copies = {"pytorch_model.bin": b"copy", "model.onnx": b"copy", "own.py": b"code"}
    server.commits = {
        str(seed) * 40: {p.name: p.read_bytes() for p in folder("gpt2", seed=seed).iterdir()}
        | copies
        for seed in (1, 2)
    }
    server.refs, server.seen, server.down = {"main": "1" * 40, "next": "2" * 40}, [], False
    url = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_only_needed_files_are_fetched_and_a_warm_run_asks_once(hub, folder, load, capfd):
    wanted = load(folder("gpt2", seed=1)).logprobs(REQUESTS)
    capfd.readouterr()
    assert load("org/tiny").logprobs(REQUESTS) == pytest.approx(wanted)
    assert capfd.readouterr() == ("", "")
    assert not [path for path in hub.seen if path.endswith((".bin", ".onnx", ".py"))]
    hub.seen.clear()
    assert load("org/tiny").logprobs(REQUESTS) == pytest.approx(wanted)
    assert len(hub.seen) == 1


def test_a_revision_is_honoured_and_a_moved_branch_is_followed(hub):
    first, pinned = from_spec("org/tiny"), from_spec("org/tiny@next")
    assert (first.describe()["revision"], pinned.describe()["revision"]) == ("1" * 12, "2" * 12)
    hub.refs["main"] = "2" * 40
    assert from_spec("org/tiny").identity() == pinned.identity() != first.identity()


def test_the_hub_cache_serves_when_the_hub_is_down_or_off(hub, monkeypatch):
    online = from_spec("org/tiny").identity()
    hub.down = 503
    assert from_spec("org/tiny").identity() == online
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert from_spec("org/tiny").identity() == online
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        from_spec("org/other").prepare()


def test_a_mistyped_name_or_revision_gives_one_line(hub):
    with pytest.raises(ModelError, match=r"\AThere is no folder 'org/tnyi'.*spelling.*\Z"):
        from_spec("org/tnyi").prepare()
    with pytest.raises(ModelError, match="has no revision 'v9'"):
        from_spec("org/tiny@v9").prepare()


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_not_answered_from_the_hub_cache(hub, status):
    online = from_spec("org/tiny").identity()
    hub.down = status
    with pytest.raises(ModelError, match=rf"HF_TOKEN.*out of date.*org/tiny@{'1' * 40}"):
        from_spec("org/tiny").prepare()
    assert from_spec(f"org/tiny@{'1' * 40}").identity() == online


def test_a_gguf_repository_is_refused_before_any_download(hub):
    hub.commits["1" * 40] = {"config.json": b"{}", "tiny.gguf": b"GGUF"}
    with pytest.raises(ModelError, match="llama-server"):
        from_spec("org/tiny").prepare()
    assert len(hub.seen) == 1
