"""Values on disk: versioned JSON beside its arrays, and nothing that can run.

A value is a JSON scalar, a list, or an object whose `kind` says how to rebuild it. The kinds in
this file are the same in every format. Any other is a record, which the caller takes apart with
`describe` and puts together with `build`.
"""

import hashlib
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
import safetensors.numpy
from scipy import sparse

from redistill.errors import InputError
from redistill.storage.atomic import write_whole

Describe: TypeAlias = Callable[[Any], tuple[str, dict[str, Any]]]  # A record's kind and fields.
Build: TypeAlias = Callable[[str, dict[str, Any]], Any]

FORMAT = 3


def save(value: Any, path: Path, describe: Describe) -> None:
    """Write `path`, a JSON file, and its arrays. An earlier pair is replaced whole or not at all.

    A folder holds one such pair.
    """
    packer = _Packer(describe)
    tree = packer.pack(value)
    packed = safetensors.numpy.save(packer.arrays)
    digest, name = hashlib.sha256(packed).hexdigest(), path.stem
    path.parent.mkdir(parents=True, exist_ok=True)
    # The arrays are named by their content, so the old description stays valid until replaced.
    write_whole(path.with_name(_arrays_name(digest)), packed)
    head = {"format": FORMAT, "arrays_sha256": digest, f"{name}_sha256": _checksum(tree)}
    write_whole(path, json.dumps(head | {name: tree}, allow_nan=False).encode())
    for old in path.parent.glob(_arrays_name("?" * 16)):
        if old.name != _arrays_name(digest):
            old.unlink()


def load(path: Path, builders: Mapping[int, Build], *, noun: str) -> Any:
    """Open what `save` wrote, with the builder for its format. Messages call it `noun`."""
    try:
        description, name = json.loads(_read(path)), path.stem
        if description["format"] > FORMAT:
            raise InputError(
                f"The {noun} in {path.parent} has format {description['format']}, and this version "
                f"reads up to {FORMAT}. Upgrade redistill."
            )
        digest = description["arrays_sha256"]
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise ValueError("the checksum is malformed")
        packed = _read(path.with_name(_arrays_name(digest)))
        if hashlib.sha256(packed).hexdigest() != digest:
            raise ValueError("its arrays do not match their checksum")
        if _checksum(description[name]) != description[f"{name}_sha256"]:
            raise ValueError(f"{path.name} does not match its checksum")
        unpacker = _Unpacker(builders[description["format"]], safetensors.numpy.load(packed))
        return unpacker.unpack(description[name])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The {noun} in {path.parent} is damaged ({error}). Restore it from a copy, or fit "
            "again."
        ) from error


def save_plain(value: Any, path: Path) -> None:
    """Write a value that holds no record."""
    save(value, path, _no_record)


def load_plain(path: Path, *, noun: str) -> Any:
    return load(path, dict.fromkeys(range(2, FORMAT + 1), _no_record), noun=noun)


def _no_record(*found: Any) -> NoReturn:
    raise TypeError(f"{found[0]!r:.60} is not a plain value")


@dataclass(frozen=True)
class _Packer:
    describe: Describe
    arrays: dict[str, Any] = field(default_factory=dict)

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"kind": "float", "text": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if isinstance(value, tuple):
            return {"kind": "tuple", "items": self.pack(list(value))}
        if isinstance(value, dict):
            return {"kind": "dict", "items": self._each(value)}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, pd.Index):
            return self._index(value)
        if isinstance(value, pd.DataFrame):
            columns = self._each({name: column.to_numpy() for name, column in value.items()})
            return {"kind": "frame", "columns": columns, "index": self.pack(value.index)}
        if sparse.issparse(value):
            parts = [value.data, value.indices, value.indptr]
            return {"kind": "csr", "parts": self.pack(parts), "shape": list(value.shape)}
        kind, fields = self.describe(value)
        return {"kind": kind, "fields": self._each(fields)}

    def _each(self, items: dict[str, Any]) -> dict[str, Any]:
        return {name: self.pack(item) for name, item in items.items()}

    def _array(self, array: Any) -> dict[str, Any]:
        if array.dtype.kind in "biufmM":
            name, is_time = str(len(self.arrays)), array.dtype.kind in "mM"
            # safetensors scrambles an array that is not contiguous.
            self.arrays[name] = np.array(array.view(np.int64) if is_time else array, order="C")
            return {"kind": "array", "name": name} | ({"view": array.dtype.str} if is_time else {})
        codes, distinct = pd.factorize(array.astype(object), use_na_sentinel=False)
        return {
            "kind": "coded array",
            "text": array.dtype.kind == "U",
            "distinct": self.pack([None if pd.isna(one) else one for one in distinct.tolist()]),
            "codes": self.pack(codes.astype(np.int32)),
        }

    def _index(self, index: pd.Index) -> dict[str, Any]:
        levels = []
        for level in range(index.nlevels):
            values = index.get_level_values(level).to_numpy()
            if values.dtype == object and not all(isinstance(v, str | int | float) for v in values):
                values = values.astype(str)  # Such as periods: nothing is refused over row names.
            levels.append(values)
        return {"kind": "index", "levels": self.pack(levels), "names": self.pack(list(index.names))}


@dataclass(frozen=True)
class _Unpacker:
    build: Build
    arrays: dict[str, Any]

    def unpack(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return [self.unpack(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        match tree["kind"]:
            case "float":
                return float(tree["text"])
            case "tuple":
                return tuple(self.unpack(tree["items"]))
            case "dict":
                return self._each(tree["items"])
            case "array":
                array = self.arrays[tree["name"]]
                return array.view(tree.get("view", array.dtype))
            case "coded array":
                distinct = self.unpack(tree["distinct"])
                values = np.array(distinct, str) if tree["text"] else np.fromiter(distinct, object)
                return values[self.unpack(tree["codes"])]
            case "index":
                levels, names = self.unpack(tree["levels"]), self.unpack(tree["names"])
                if len(levels) > 1:
                    return pd.MultiIndex.from_arrays(levels, names=names)
                return pd.Index(levels[0], name=names[0])
            case "frame":
                return pd.DataFrame(self._each(tree["columns"]), index=self.unpack(tree["index"]))
            case "csr":
                matrix = sparse.csr_array(tuple(self.unpack(tree["parts"])), tuple(tree["shape"]))
                matrix.check_format(full_check=True)
                return matrix
            case kind if "fields" in tree:
                return self.build(kind, self._each(tree["fields"]))
            case kind:  # An estimator of format 1.
                return self.build(kind, self._each(tree["options"] | tree["state"]))

    def _each(self, items: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(item) for name, item in items.items()}


def _checksum(tree: Any) -> str:
    """Hash the content, whatever the file's spacing and line ends."""
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()


def _arrays_name(digest: str) -> str:
    return f"arrays-{digest[:16]}.safetensors"


def _read(path: Path) -> bytes:
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise ValueError(f"{path.name} is a link that leads out of the folder")
    return path.read_bytes()
