"""Users' text, made fit for a terminal."""

import re

from redistill.errors import shell_word

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey or could not show.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def command(*words: object) -> str:
    """Return a command that can be pasted into a shell."""
    return " ".join(["redistill", *map(shell_word, words)])
