"""Follows the tutorial and each how-to as a reader would, each in an empty folder.

`tox -e manual-wheel,manual-git` runs it in new environments, since it installs the project.

- A block is saved as a file if the sentence before it ends in the file's name and a colon.
- Each line of an `sh` block is run, and must exit with 0 unless it ends in `# fails` (for 1) or
  `# exits with N`.
- The lines of an `output` block must be in the last command's output. Figures may differ.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support.manual import DOCS, GUIDES, ROOT, blocks_of, name_of


def wheel_url(folder):
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    [wheel] = folder.glob("*.whl")
    return wheel.as_uri()


def git_url():
    return f"git+{ROOT.as_uri()}".replace("file:///", "file://localhost/", 1)


def follow(page, folder):
    output = ""
    for block in blocks_of(page):
        if block.file:
            block.save(folder)
        elif block.language == "sh":
            for command in block.text.replace("\\\n", "").splitlines():
                output = run(command, folder)
        elif block.language == "output":
            for line in block.text.splitlines():
                if wording(line) not in wording(output):
                    sys.exit(f"{name_of(page)} shows a line that is not in the output:\n{line}")


def run(command, folder):
    print(f"$ {command}", flush=True)
    done = subprocess.run(
        command, shell=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print(done.stdout, flush=True)
    if done.returncode != expected_status(command):
        sys.exit(f"The exit status was {done.returncode}, and not {expected_status(command)}.")
    return done.stdout


def expected_status(command):
    if stated := re.search(r"# exits with (\d+)$", command):
        return int(stated[1])
    return 1 if "# fails" in command else 0


def wording(text):
    """Without figures, spacing and rules, which depend on the machine and the terminal."""
    return re.sub(r"[\d\s=_.,+-]+", "", text)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", choices=["wheel", "git"], help="git installs the last commit")
    parser.add_argument("pages", nargs="*", type=Path, default=GUIDES, help="by default, all")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_wheel = args.source == "wheel"
        os.environ["SOURCE"] = wheel_url(Path(scratch)) if is_wheel else git_url()
        for page in [DOCS / "index.md", *args.pages]:
            print(f"\n# {name_of(page.resolve())}\n")
            follow(page.resolve(), Path(tempfile.mkdtemp(dir=scratch)))


if __name__ == "__main__":
    main()
