"""What a run folder says of its source and its flags, before that source is read again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from redistill.data import Dataset, Schema
from redistill.errors import InputError
from redistill.runs import demo
from redistill.runs.checks.decisions import Decision, read_log
from redistill.runs.folder import reading
from redistill.runs.manifest import CHECKED, ROWS, read_manifest, require_intact
from redistill.runs.options import FitOptions, is_in_memory
from redistill.runs.saved import read_inputs


@dataclass(frozen=True, eq=False)
class Stored:
    folder: Path
    manifest: dict[str, Any]
    imported: Sequence[Decision]
    class_values: Mapping[str, bool | float] | None
    data: Path | None  # None for the demo.
    options: FitOptions
    warnings: Sequence[str]

    @classmethod
    def open(
        cls,
        folder: Path,
        *,
        data: Path | None = None,
        features: Path | None = None,
        votes: Path | None = None,
    ) -> "Stored":
        """The keywords say where each file is, if it has moved."""
        with reading(folder):
            manifest = read_manifest(folder)
            require_intact(folder, manifest, ROWS)
            schema, class_values = read_inputs(folder)
            imported = read_log(folder / CHECKED)
        source, stored = manifest["source"], (folder, manifest, imported.decisions, class_values)
        if source["kind"] == demo.KIND:
            return cls(*stored, None, FitOptions(), imported.warnings)
        data = data or _stored_path(folder, source["path"], "--data")
        if "embedding" in schema.kinds.values() and schema.embedding is None:
            features = features or _stored_path(folder, source["features_path"], "--features")
        if voted := manifest["options"].get("votes"):
            votes = votes or _stored_path(folder, None if is_in_memory(voted) else voted, "--votes")
        elif votes is not None:
            raise InputError(
                f"{folder} was fitted without votes. To use them, fit again with --votes."
            )
        options, warnings = _options(manifest["options"], schema, features, votes)
        return cls(*stored, data, options, [*imported.warnings, *warnings])

    def mismatch(self) -> InputError:
        return InputError(
            f"{self.data} has none of the rows that {self.folder} was fitted on, or its columns "
            f"differ. Pass the right file as --data, or fit it again with --out {self.folder}."
        )

    def warnings_for(self, dataset: Dataset) -> list[str]:
        changed = (
            f"{self.data} has changed since the run was fitted. Its rows were found again by their "
            "content; the model has no opinion of a new or edited row until it is fitted again."
        )
        is_changed = dataset.source.digest != self.manifest["source"]["digest"]
        return [*self.warnings, *[changed] * is_changed]


def _stored_path(folder: Path, path: str | None, flag: str) -> Path:
    if path is None:
        raise InputError(
            f"{folder} was fitted on data in memory, which a run does not keep. "
            f"Save that data to a file, and pass it as {flag}."
        )
    if not Path(path).exists():
        raise InputError(
            f"{folder} was fitted on {path}, which is gone. Pass its new place as {flag}."
        )
    return Path(path)


def _options(
    stored: dict[str, Any], schema: Schema, features: Path | None, votes: Path | None
) -> tuple[FitOptions, list[str]]:
    """Return the flags of the fit, held to what it found, less a test set that is gone."""
    flags = {flag.name: stored[flag.name] for flag in fields(FitOptions) if flag.name in stored}
    flags |= {name: tuple(flags.get(name, ())) for name in ("text", "ignore")}
    warnings = []
    if not all(Path(flags[name]).exists() for name in ("test", "test_features") if flags.get(name)):
        warnings.append(
            f"The test set {flags['test']} is not found, so a refit is not scored on it."
        )
        flags |= {"test": None, "test_features": None}
    flags.update(features=features, votes=votes, id=schema.id, task=schema.task)
    if votes is None:  # With votes, the data need have no such column.
        flags["label"] = schema.label
    return FitOptions(**flags), warnings
