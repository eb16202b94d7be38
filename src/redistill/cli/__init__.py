"""Arguments, progress and messages.

Each command imports what it needs when it runs, so that `redistill --help` answers at once.
"""

from redistill.cli.group import main

__all__ = ["main"]
