"""The subcommands of ``pytest-fairness``. Each module has ``register(subparsers)``."""
