"""The one error that is the user's to mend."""

import re
import shlex
import sys

IS_WINDOWS = sys.platform == "win32"


class InputError(ValueError):
    """Bad data, arguments or stored files. The message names the place and the cure."""


def shell_word(word: object) -> str:
    """Quote a word of a command that a user may paste. Windows' shells share only double quotes."""
    if not IS_WINDOWS:
        return shlex.quote(str(word))
    is_plain = re.fullmatch(r"[\w.:\\/+=-]+", str(word))
    return str(word) if is_plain else '"' + str(word).replace('"', '""') + '"'


def how_to_install(extra: str) -> str:
    """Give the cure for a missing extra. The project is installed from its source, not by name."""
    return f'In a checkout of redistill, run: pip install ".[{extra}]"'
