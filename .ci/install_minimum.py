"""Install the lowest declared version of each dependency of the core."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
declared = project["dependencies"]
pins = [re.sub(r">=([^,;]+)[^;]*", r"==\1", requirement) for requirement in declared]
sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *pins, *sys.argv[1:]]))
