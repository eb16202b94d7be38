"""The check that comes before any import of PyTorch."""

from importlib import import_module

from redistill.errors import InputError


def require_deep() -> None:
    """Name the extra to install, as a fault for the user to mend, where PyTorch is missing."""
    try:
        import_module("redistill.deep")
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError(str(error)) from error
