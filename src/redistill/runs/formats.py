"""The stored names of a run's schema and source, spelt out for each released format."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from redistill.data import Dataset, Dialect, Origin, Schema
from redistill.runs.manifest import INPUTS, MODEL, damaged, read_json
from redistill.tasks.task import ClassValues

_DIGESTED_TOGETHER = 2**16


def inputs_to_json(schema: Schema, class_values: ClassValues) -> dict[str, Any]:
    stored = {
        "rules": schema.rules,
        "encoding": schema.encoding,
        "kinds": schema.kinds,
        "task": schema.task,
        "task_settings": schema.task_settings,
        "label": schema.label,
        "id": schema.id,
        "group": schema.group,
        "classes": schema.classes,
        "spellings": schema.spellings,
        "embedding": schema.embedding,
        "merges": schema.merges,
        "abstain": schema.abstain,
        "width": schema.width,
    }
    return {"schema": stored, "class_values": class_values}


def origin_to_json(origin: Origin) -> dict[str, Any]:
    dialect = origin.dialect and {
        "format": origin.dialect.format,
        "gzip": origin.dialect.gzip,
        "encoding": origin.dialect.encoding,
        "bom": origin.dialect.bom,
        "delimiter": origin.dialect.delimiter,
        "quoted": origin.dialect.quoted,
        "sheet": origin.dialect.sheet,
        "header_row": origin.dialect.header_row,
        "has_header": origin.dialect.has_header,
    }
    return {
        "kind": origin.kind,
        "path": origin.path,
        "digest": origin.digest,
        "dialect": dialect,
        "features_path": origin.features_path,
        "checksum": origin.checksum,
        "streamed": origin.streamed,
    }


def read_inputs(folder: Path, manifest: Mapping[str, Any]) -> tuple[Schema, ClassValues]:
    """Return how a run reads its rows, and the values behind its classes."""
    try:
        inputs = read_json(folder / MODEL / INPUTS)
        stored = inputs["schema"]
        if manifest["format"] == 1:
            stored = _schema_of_format_1(stored, manifest)
        schema = Schema(
            kinds=stored["kinds"],
            task=stored["task"],
            label=stored["label"],
            id=stored["id"],
            group=stored["group"],
            classes=stored["classes"],
            spellings=stored["spellings"],
            task_settings=stored["task_settings"],
            embedding=stored["embedding"],
            merges=stored.get("merges", {}),
            abstain=tuple(stored.get("abstain", ())),
            width=stored.get("width"),
            rules=stored["rules"],
            encoding=stored["encoding"],
        )
        return schema, inputs["class_values"]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(folder, f"{MODEL}/{INPUTS} is unreadable") from error


def read_origin(manifest: Mapping[str, Any]) -> Origin:
    """Of the dialect, only what a second reading cannot find for itself."""
    source, options = manifest["source"], manifest["options"]
    dialect = source["dialect"] and Dialect(
        source["dialect"]["format"],
        encoding=source["dialect"]["encoding"],
        has_header=source["dialect"].get("has_header"),
    )
    if manifest["format"] == 1:
        is_asked = any(options.get(flag) is not None for flag in ("memory", "cluster"))
        source = {**source, "streamed": is_asked or bool(dialect and dialect.format == "shards")}
    return Origin(
        kind=source["kind"],
        path=source["path"],
        digest=source["digest"],
        dialect=dialect,
        features_path=source["features_path"],
        checksum=source["checksum"],
        streamed=source["streamed"],
    )


def by_its_rules(dataset: Dataset) -> Dataset:
    """Give streamed rows the digest of format 1, if they are read by its rules."""
    origin = dataset.origin
    if dataset.schema.rules != 1 or not origin.streamed:
        return dataset
    digest = hashlib.sha256(np.ascontiguousarray(dataset.hashes.values).data)
    for start in range(0, len(dataset), _DIGESTED_TOGETHER):
        some = slice(start, start + _DIGESTED_TOGETHER)
        cells = [*dataset.ids[some], *map(str, dataset.labels[some].tolist())]
        digest.update("\0".join(cells).encode())
    earlier = digest.hexdigest()[:32]
    checksum = earlier if origin.checksum == origin.digest else origin.checksum
    return replace(dataset, origin=replace(origin, digest=earlier, checksum=checksum))


def _schema_of_format_1(stored: Mapping[str, Any], manifest: Mapping[str, Any]) -> dict[str, Any]:
    """It called votes and several labels "classification", and told them by other entries."""
    task, settings = stored["task"], {}
    if stored["separator"] is not None:
        task, settings = "several labels", {"separator": stored["separator"]}
    elif manifest.get("options", {}).get("votes"):
        task = "votes"
    encoding = (manifest["source"]["dialect"] or {}).get("encoding")
    return {**stored, "task": task, "task_settings": settings, "rules": 1, "encoding": encoding}
