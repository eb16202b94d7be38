"""What a user can ask of `redistill train`. This module loads no heavy library."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from redistill.errors import InputError

CHECKPOINTS = ".checkpoints"  # In the run folder, until the run is written.


class MethodName(NamedTuple):
    """A method's class in `redistill.deep`, its name in plain words, and its own options."""

    class_name: str
    title: str
    options: tuple[str, ...] = ()


METHODS = {
    "n2n": MethodName("N2N", "N2N", ("lambda0", "lambda1", "levels", "small_passes")),
    "posterior": MethodName("Posterior", "The posterior student", ("folds",)),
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
LOSSES = [name for name in METHODS if name not in ("n2n", "posterior")]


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
    # These are left out of a checkpoint's name, which has what follows from them instead.
    encoding: str | None = field(default=None, repr=False)
    checked: Sequence[Path] = field(default=(), repr=False)
    loss: str | None = field(default=None, repr=False)
    bfloat16: bool | None = field(default=None, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        owned = {name: self._owners(name) for name in self.parameters}
        owned |= {"loss": ["n2n"]} if self.loss else {}
        owned |= {"checked": ["posterior"]} if self.checked else {}
        for name, owners in owned.items():
            if self.method not in owners and self.loss not in owners:
                raise InputError(
                    f"--{name.replace('_', '-')} does nothing with --method {self.method}. "
                    f"Leave it out, or pass --method {' or '.join(owners)}."
                )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TrainOptions":
        flags = {flag.name: stored[flag.name] for flag in fields(cls) if flag.name in stored}
        parameters = {name: value for name, value in stored.items() if cls._owners(name)}
        return cls(**flags, parameters=parameters)

    def to_json(self) -> dict[str, Any]:
        """A review trains again from these, and may be started in another folder."""
        flags = asdict(self)
        paths = {
            "test": self.test and str(Path(self.test).absolute()),
            "checked": [str(Path(one).absolute()) for one in self.checked],
        }
        return flags.pop("parameters") | flags | paths

    @staticmethod
    def _owners(parameter: str) -> list[str]:
        return [key for key, each in METHODS.items() if parameter in each.options]
