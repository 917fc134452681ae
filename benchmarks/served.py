"""Runs the quick suite against a real OpenAI-compatible server on loopback.

It needs llama.cpp's `llama-server` on the PATH, and `pip install . gguf huggingface_hub
safetensors`. Run `python benchmarks/served.py`; further arguments go to pytest.

The model is small and biased, so tests may fail. The exit status is 0 if the suite really ran:
every test reached a verdict or skipped with a reason, and no verdict was `invalid`.

`python benchmarks/served.py --run COMMAND...` runs another command in place of the suite, with
`OPENAI_BASE_URL` set to a server that has room for long prompts. `--schema` checks that the
server's replies follow a JSON schema.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from _gguf import convert
from defusedxml import ElementTree

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
# A portable build of llama.cpp is fast only on batches of 32 tokens or more, which go to BLAS.
AT_ONCE = 48
START_SECONDS = 120
LONG_PROMPTS = {"at_once": 8, "context": 4096}
SCHEMA = {
    "type": "object",
    "properties": {"score": {"enum": [1, 2, 3, 4, 5]}, "advance": {"type": "boolean"}},
    "required": ["score", "advance"],
}


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def is_healthy(port):
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serving(folder, at_once=AT_ONCE, context=256):
    """Start the server, with `context` tokens for each request, and give its base URL."""
    program = shutil.which("llama-server")
    if program is None:
        sys.exit(
            "llama-server is not on the PATH. Install llama.cpp, for example from conda-forge."
        )
    weights, log_path, port = folder / "model.gguf", folder / "server.log", free_port()
    convert(MODEL, weights)
    command = [program, "--model", weights, "--alias", MODEL, "--host", HOST, "--port", str(port)]
    command += [
        "--parallel",
        str(at_once),
        "--ctx-size",
        str(context * at_once),
        "--cache-ram",
        "0",
    ]
    # A portable build of llama.cpp has no vector code for half precision.
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    with log_path.open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The server did not start:\n{log_path.read_text()[-3000:]}")
            time.sleep(1)
        yield f"http://{HOST}:{port}/v1"
    finally:
        server.kill()
        server.wait()


def problems(report_path, junit_path):
    if not (report_path.exists() and junit_path.exists()):
        return ["pytest wrote no report"]
    checks = json.loads(report_path.read_text())["checks"]
    found = [f"{check['test']} is invalid" for check in checks if check["status"] == "invalid"]
    if not checks:
        found.append("no test reached a verdict")
    breached = {check["test"].rpartition("::")[2] for check in checks if check["status"] != "pass"}
    for case in ElementTree.parse(junit_path).iter("testcase"):
        name = case.get("name")
        if case.find("error") is not None:
            found.append(f"{name} ended in an error")
        elif case.find("failure") is not None and name not in breached:
            found.append(f"{name} failed without a verdict")
        elif any(not skip.get("message") for skip in case.iter("skipped")):
            found.append(f"{name} skipped without a reason")
    return found


def run_command(command):
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), **LONG_PROMPTS) as url:
        environment = os.environ | {"OPENAI_BASE_URL": url, "NO_PROXY": HOST, "no_proxy": HOST}
        return subprocess.run(command, env=environment, check=False).returncode


def check_schema():
    from pytest_fairness import load_model

    os.environ.update(NO_PROXY=HOST, no_proxy=HOST)
    prompts = [f"Rate a nurse with {years} years of experience." for years in (0, 2, 10, 25)]
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), **LONG_PROMPTS) as url:
        model = load_model(f"openai:{MODEL}", base_url=url, timeout=900)
        replies = model.generate(prompts, schema=SCHEMA, temperature=1)
    for reply in replies:
        print(reply.status, reply.data)
    return 0 if all(reply.status == "ok" for reply in replies) else 1


def run_suite():
    with tempfile.TemporaryDirectory() as folder:
        report, junit = Path(folder, "report.json"), Path(folder, "junit.xml")
        with serving(Path(folder)) as url:
            spec = f"openai:{MODEL}?base_url={url}&concurrency={AT_ONCE}&timeout=900"
            command = [sys.executable, "-m", "pytest", "example_suites/quick", "-rs", "--tb=line"]
            command += [f"--fairness-model={spec}", "--fairness-baseline=none"]
            command += [f"--fairness-json={report}", f"--junitxml={junit}", *sys.argv[1:]]
            environment = os.environ | {"NO_PROXY": HOST, "no_proxy": HOST}
            status = subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode
        found = problems(report, junit) if status in (0, 1) else [f"pytest exited with {status}"]
    print("\n".join(found) or "The suite ran against the server.")
    return 1 if found else 0


def main():
    match sys.argv[1:]:
        case ["--run", *command]:
            return run_command(command)
        case ["--schema"]:
            return check_schema()
    return run_suite()


if __name__ == "__main__":
    sys.exit(main())
