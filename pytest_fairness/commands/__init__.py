"""The subcommands of ``pytest-fairness``. Each module has ``register(subparsers)``."""

import argparse
from typing import TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
