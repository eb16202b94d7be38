"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Bad data, arguments or stored files. The message names the place and the cure."""


def how_to_install(extra: str) -> str:
    """Give the cure for a missing extra. The project is installed from its source, not by name."""
    return f'In a checkout of redistill, run: pip install ".[{extra}]"'
