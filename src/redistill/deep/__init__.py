"""Train your own PyTorch network on labels that are partly wrong."""

from redistill import errors as _errors

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"Networks need PyTorch. {_errors.how_to_install('deep')}", name="torch"
    ) from error

from redistill.deep import losses, networks, published
from redistill.deep.batches import shift_and_mirror
from redistill.deep.checkpoint import load_weights
from redistill.deep.growth import Growth, estimate_growth, margin_test
from redistill.deep.history import Round, Training, TrainingError
from redistill.deep.learner import sgd
from redistill.deep.loop import train
from redistill.deep.methods.base import CrossEntropy, Method
from redistill.deep.methods.baselines import (
    CoTeaching,
    Decoupling,
    ForwardCorrection,
    SelfDistillation,
    SelfPacedMentorNet,
    SymmetricCrossEntropy,
)
from redistill.deep.methods.n2n import N2N
from redistill.deep.methods.posterior import Posterior
from redistill.deep.schedule import Schedule
from redistill.deep.selection import Choice, choose_lambda0

__all__ = [
    "N2N",
    "Choice",
    "CoTeaching",
    "CrossEntropy",
    "Decoupling",
    "ForwardCorrection",
    "Growth",
    "Method",
    "Posterior",
    "Round",
    "Schedule",
    "SelfDistillation",
    "SelfPacedMentorNet",
    "SymmetricCrossEntropy",
    "Training",
    "TrainingError",
    "choose_lambda0",
    "estimate_growth",
    "load_weights",
    "losses",
    "margin_test",
    "networks",
    "published",
    "sgd",
    "shift_and_mirror",
    "train",
]
