"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Bad data, arguments or stored files. The message names the place and the cure."""
