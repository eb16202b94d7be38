"""What a user can ask of a fit."""

from dataclasses import dataclass, fields
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from redistill.checks.importing import sources_of
from redistill.data import SchemaOptions
from redistill.data.codebook import as_lines
from redistill.errors import InputError
from redistill.estimators.budget import parse_size
from redistill.evidence.kinds import LabelKind
from redistill.figures.scorings import METRICS
from redistill.runs.known import parse_shares
from redistill.tasks import check_options

LARGEST_SEED = 2**32 - 1
NORMAL, HIGH = "normal", "high"
DATA_FLAGS = ("features", "test", "test_features", "checked", "votes", "probabilities")


@dataclass(frozen=True, eq=False, kw_only=True)
class FitOptions(SchemaOptions):
    """The flags of `redistill fit`, under their own names. Data may be a path or a value."""

    encoder: str | None = None
    scoring: str = "accuracy"
    test: Any = None
    test_features: Any = None
    checked: Any = None
    estimator: Any = None
    seed: int = 0
    device: str | None = None
    class_shares: Any = None
    label_kind: str | None = None
    xi_curve: bool = False
    effort: str = NORMAL

    def __post_init__(self) -> None:
        super().__post_init__()
        check_options(self)
        checked = sources_of(self.checked)
        object.__setattr__(self, "checked", checked if len(checked) > 1 else [*checked, None][0])
        LabelKind.stated(self.label_kind)
        object.__setattr__(self, "class_shares", parse_shares(self.class_shares))
        if self.effort not in (NORMAL, HIGH):
            raise InputError(f"--effort {self.effort!r} is unknown. Use {NORMAL} or {HIGH}.")
        if self.scoring not in METRICS:
            raise InputError(f"--scoring {self.scoring!r} is unknown. Use {' or '.join(METRICS)}.")
        if not (isinstance(self.seed, Integral) and 0 <= int(self.seed) <= LARGEST_SEED):
            raise InputError(
                f"--seed is {self.seed!r}. Use a whole number from 0 to {LARGEST_SEED}."
            )
        if self.memory is not None:
            parse_size(self.memory)
        if self.test_features is not None and self.test is None:
            raise InputError("--test-features needs --test as well.")
        others = {"--test": self.test, "estimator": self.estimator}
        for flag in (flag for flag in others if others[flag] is not None):
            if self.probabilities is not None:
                raise InputError(f"--probabilities fits no model, so it cannot go with {flag}.")
        if self.asks_to_stream and not (self.probabilities is None and self.estimator is None):
            raise InputError(
                "Your own probabilities or estimator are held in memory. Leave out --memory and "
                "--cluster."
            )

    @property
    def data(self) -> list[Any]:
        """The paths or values that a fit reads besides its training data."""
        return [*(getattr(self, name) for name in DATA_FLAGS), *sources_of(self.checked)]

    def to_json(self) -> dict[str, Any]:
        """Return the options for the manifest, where data held in memory is only named."""
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        # A review refits from these, and may be started in another folder.
        is_local = self.encoder not in (None, "ngrams") and Path(self.encoder or "").is_dir()
        named = (*DATA_FLAGS, "estimator", "pictures", *["encoder"] * is_local)
        options |= {name: _describe(options[name]) for name in named}
        if isinstance(self.checked, list):
            options["checked"] = [*map(_describe, self.checked)]
        return options | {"classes": self.classes and as_lines(self.classes)}


def is_in_memory(described: str) -> bool:
    """Whether an option of the manifest names a value, and not a file."""
    return described.startswith("<")


def _describe(value: Any) -> Any:
    if isinstance(value, str | PathLike):
        return str(Path(value).expanduser().absolute())
    return None if value is None else f"<{type(value).__name__}>"
