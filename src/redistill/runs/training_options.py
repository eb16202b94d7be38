"""What a user can ask of `redistill train`. This module loads no heavy library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from redistill.errors import InputError


class MethodName(NamedTuple):
    """A method's class in `redistill.deep`, its name in plain words, and its own options."""

    class_name: str
    title: str
    options: tuple[str, ...] = ()


METHODS = {
    "n2n": MethodName("N2N", "N2N", ("lambda0", "lambda1", "levels", "small_passes")),
    "ce": MethodName("CrossEntropy", "Plain cross-entropy"),
    "distill": MethodName("SelfDistillation", "Self-distillation", ("xi",)),
    "forward": MethodName("ForwardCorrection", "Forward correction", ("percentile",)),
    "decoupling": MethodName("Decoupling", "Decoupling", ("warm_up",)),
    "mentornet": MethodName(
        "SelfPacedMentorNet", "Self-paced MentorNet", ("percentile", "warm_up")
    ),
    "coteaching": MethodName("CoTeaching", "Co-teaching", ("noise_rate", "warm_up")),
    "sce": MethodName("SymmetricCrossEntropy", "Symmetric cross-entropy", ("alpha", "beta")),
}


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The command's flags. `parameters` holds those of the method that were given."""

    method: str
    network: str
    rounds: int
    passes: int
    batch_size: int | None
    learning_rate: float
    size: int | None
    augment: bool
    compare: bool
    test: Path | None
    seed: int
    device: str | None
    # Not in the name of a checkpoint, as it changes no picture.
    encoding: str | None = field(default=None, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.parameters:
            if name not in METHODS[self.method].options:
                owners = " or ".join(key for key, each in METHODS.items() if name in each.options)
                raise InputError(
                    f"--{name.replace('_', '-')} does nothing with --method {self.method}. "
                    f"Leave it out, or pass --method {owners}."
                )
