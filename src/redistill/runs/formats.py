"""A run's schema and source as JSON. Each field is stored under its name."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from redistill.data import Dataset, Dialect, Origin, Schema
from redistill.runs.manifest import INPUTS, MODEL, damaged, read_json
from redistill.storage import format_1
from redistill.storage.reading_rules import RULES
from redistill.tasks.task import ClassValues


def inputs_to_json(schema: Schema, class_values: ClassValues) -> dict[str, Any]:
    return {"schema": asdict(schema) | {"rules": schema.rules.number}, "class_values": class_values}


def inputs_from_json(inputs: Mapping[str, Any]) -> tuple[Schema, ClassValues]:
    stored = inputs["schema"]
    parsed = {"rules": RULES[stored["rules"]], "abstain": tuple(stored.get("abstain", ()))}
    return Schema(**stored | parsed), inputs["class_values"]


def origin_to_json(origin: Origin) -> dict[str, Any]:
    stored = asdict(origin)
    if origin.dialect:
        del stored["dialect"]["rules"]  # They are the schema's.
    return stored


def read_inputs(folder: Path, manifest: Mapping[str, Any]) -> tuple[Schema, ClassValues]:
    """Return how a run reads its rows, and the values behind its classes."""
    try:
        inputs = read_json(folder / MODEL / INPUTS)
        if manifest["format"] == 1:
            inputs["schema"] = format_1.schema(inputs["schema"], manifest)
        return inputs_from_json(inputs)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(folder, f"{MODEL}/{INPUTS} is unreadable") from error


def read_origin(manifest: Mapping[str, Any]) -> Origin:
    source = format_1.source(manifest) if manifest["format"] == 1 else manifest["source"]
    dialect = source["dialect"] and Dialect(**{"has_header": None} | source["dialect"])
    return Origin(**source | {"dialect": dialect})


def by_its_rules(dataset: Dataset) -> Dataset:
    """Give streamed rows the digest of format 1, if they are read by its rules."""
    origin = dataset.origin
    if dataset.schema.rules.shared_digest or not origin.streamed:
        return dataset
    earlier = format_1.streamed_digest(dataset.hashes.values, dataset.ids, dataset.labels)
    checksum = earlier if origin.checksum == origin.digest else origin.checksum
    return replace(dataset, origin=replace(origin, digest=earlier, checksum=checksum))
