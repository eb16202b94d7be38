"""From noisy labels to a better model, the rows to check, and evidence of whether it helped."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redistill.errors import InputError
    from redistill.estimators.auditing import audit
    from redistill.estimators.classifier import Classifier
    from redistill.estimators.logistic import SelfDistilledLogistic
    from redistill.estimators.regressor import Regressor
    from redistill.estimators.ridge import SelfDistilledRidge
    from redistill.estimators.storage import load, save
    from redistill.workflow import Run

__all__ = [
    "Classifier",
    "InputError",
    "Regressor",
    "Run",
    "SelfDistilledLogistic",
    "SelfDistilledRidge",
    "audit",
    "load",
    "save",
]

# Names are imported on first use, so that `redistill --help` does not wait for scikit-learn.
_HOMES = {
    "Classifier": "estimators.classifier",
    "InputError": "errors",
    "Regressor": "estimators.regressor",
    "Run": "workflow",
    "SelfDistilledLogistic": "estimators.logistic",
    "SelfDistilledRidge": "estimators.ridge",
    "audit": "estimators.auditing",
    "load": "estimators.storage",
    "save": "estimators.storage",
}
_PUBLIC_PACKAGES = ("deep", "noise", "theory")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PUBLIC_PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PUBLIC_PACKAGES])
