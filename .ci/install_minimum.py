"""Install the lowest declared version of each dependency of the core and the hosted extras."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
declared = [*project["dependencies"], *extras["openai"], *extras["anthropic"]]
pins = [re.sub(r">=([^,;]+)[^;]*", r"==\1", requirement) for requirement in declared]
sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *pins, *sys.argv[1:]]))
