"""A bundle opened to predict. It is fed by its own description alone, as it is in any language."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from tokenizers import Tokenizer

from redistill.arrays import Floats, Ints
from redistill.errors import InputError
from redistill.figures.promise import Threshold
from redistill.figures.summary import Checks
from redistill.inputs import CATEGORY, EMBEDDING, PICTURE, TEXT, open_picture
from redistill.inputs.categories import level_codes
from redistill.inputs.image_networks import resized
from redistill.inputs.images import middle_of
from redistill.inputs.onnx_sessions import in_threads, open_session
from redistill.inputs.protocol import EncodeOptions
from redistill.inputs.tokens import MAX_CHARACTERS, load_tokenizer
from redistill.inputs.word_networks import Pieces
from redistill.intervals import Estimate
from redistill.records import ItemFeatures, Records
from redistill.runs.manifest import PRODUCT, read_json
from redistill.runs.model import RowPredictions
from redistill.tasks import LabelFit

FORMAT = 3
DESCRIPTION, GRAPH, TOKENIZER = "bundle.json", "model.onnx", "tokenizer.json"
PROBABILITIES, PREDICTED = "probabilities", "predicted"
BATCH_ROWS, BATCH_OF_RICH = 1024, 8


@dataclass(frozen=True, eq=False)
class Tokens:
    """How a text becomes ids. One that has too many keeps its first, and then its very last."""

    tokenizer: Tokenizer
    prefix: str
    max_tokens: int
    lower_case: bool

    @classmethod
    def of(cls, folder: Path, prefix: str, max_tokens: int, lower_case: bool) -> "Tokens":
        return cls(load_tokenizer(folder), prefix, max_tokens, lower_case)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tokenizer"}

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        texts = [self.prefix + text.strip()[:MAX_CHARACTERS] for text in texts]
        found = (self.tokenizer.encode(t.lower() if self.lower_case else t).ids for t in texts)
        return [ids[:-1][: self.max_tokens - 1] + (ids[-1:] or [0]) for ids in found]


class BundledModel:
    kind: ClassVar[str] = "bundle"
    reference: ClassVar[None] = None

    def __init__(
        self,
        graph: bytes,
        tokens: Tokens | Pieces | None,
        described: Mapping[str, Any],
        checks: Checks | None,
    ) -> None:
        self._session, self._tokens = open_session(graph, is_fused=False), tokens
        self.described, self.checks = described, checks

    @classmethod
    def load(cls, folder: Path) -> "BundledModel":
        described = read_json(folder / DESCRIPTION)
        if described["format"] > FORMAT:
            raise InputError(f"{folder} is a bundle from a later redistill. Upgrade redistill.")
        if digests(folder) != described["sha256"]:
            raise ValueError("a file is missing, or has changed since it was written")
        settings = described["tokenizer"]
        tokens: Tokens | Pieces | None = None
        if described["task"] == "tags":
            tokens = Pieces(load_tokenizer(folder), **settings)
        elif settings:
            tokens = Tokens.of(folder, **settings)
        checks = described["checks"] and _checks_of(described["checks"])
        return cls((folder / GRAPH).read_bytes(), tokens, described, checks)

    @property
    def width(self) -> int:
        """Of its embeddings."""
        return self.described["inputs"][0].get("width", 0)

    def save(self, folder: Path) -> None:
        raise InputError("A bundle is no run. Pass the folder that `redistill fit` wrote.")

    def encoders(self) -> list[dict[str, Any]]:
        return []

    def predict(
        self, inputs: Mapping[str, Any], fit: LabelFit, how: EncodeOptions
    ) -> RowPredictions:
        specs, classes = self.described["inputs"], self.described["output"].get("classes")
        if isinstance(self._tokens, Pieces):
            return self._tagged(self._tokens, inputs[specs[0]["column"]], fit)
        count, faults = len(inputs[specs[0]["column"]]), dict[int, str]()
        sizes = np.zeros(count)
        for name in (one["column"] for one in specs if one["kind"] == TEXT.name):
            sizes += [len(text) for text in inputs[name]]
        is_rich = any(one["kind"] in (TEXT.name, PICTURE.name) for one in specs)
        order, step = np.argsort(sizes, kind="stable"), BATCH_OF_RICH if is_rich else BATCH_ROWS
        batches = [order[start : start + step] for start in range(0, count, step)]

        def answer(rows: Ints) -> Floats:
            feed = {k: v for one in specs for k, v in self._fed(one, inputs, rows, faults).items()}
            return self._session.run(None, feed)[0]

        values = np.empty((count, len(classes)) if classes else count)
        for at, found in enumerate(in_threads(answer, batches, None)):
            values[batches[at]] = found
            how.progress("Running the bundle", at + 1, len(batches))
        worked_out = SimpleNamespace(
            classes_=np.array(classes or [], dtype=object),
            search_=SimpleNamespace(checks=self.checks, scatter=None),
            predict=np.asarray,
            predict_proba=np.asarray,
        )
        return RowPredictions(fit.predict(worked_out, np.delete(values, [*faults], axis=0)), faults)

    def _tagged(self, pieces: Pieces, sentences: Sequence[Any], fit: LabelFit) -> RowPredictions:
        name, words = self.described["inputs"][0]["name"], [one.words for one in sentences]

        def run(ids: Ints) -> Floats:
            return self._session.run(None, {name: ids, f"{name}_mask": np.ones_like(ids)})[0]

        proba = np.concatenate([[], *(own.ravel() for own in pieces.read(words, run))])
        found = ItemFeatures(Records.of(words), proba.reshape(-1, len(fit.classes)), sentences)
        return RowPredictions(fit.predict(SimpleNamespace(predict_proba=np.asarray), found), {})

    def _fed(
        self, spec: Mapping[str, Any], inputs: Mapping[str, Any], rows: Ints, faults: dict[int, str]
    ) -> dict[str, Any]:
        name, kind, values = spec["name"], spec["kind"], inputs[spec["column"]]
        if kind == TEXT.name and isinstance(self._tokens, Tokens):
            ids = self._tokens.ids([values[row] for row in rows])
            mask = np.arange(max(map(len, ids))) < np.array([[len(one)] for one in ids])
            padded = np.zeros(mask.shape, np.int64)
            padded[mask] = np.concatenate(ids)
            return {name: padded, f"{name}_mask": mask.astype(np.int64)}
        if kind == CATEGORY.name:
            return {name: level_codes([values[row] for row in rows], spec["levels"])}
        if kind != PICTURE.name:
            return {name: np.asarray(values[rows], np.float32 if kind == EMBEDDING.name else float)}
        pixels = np.zeros((len(rows), spec["final"]["height"], spec["final"]["width"], 3), np.uint8)
        for at, row in enumerate(rows.tolist()):
            try:
                pixels[at] = resized(middle_of(open_picture(values[row])), spec)
            except InputError as error:
                faults[row] = str(error)
        return {name: pixels}


def is_bundle(folder: Path) -> bool:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        return bool(read_json(folder / DESCRIPTION)["product"] == PRODUCT)
    return False


def digests(folder: Path) -> dict[str, str]:
    files = (folder / name for name in (GRAPH, TOKENIZER))
    return {
        one.name: hashlib.sha256(one.read_bytes()).hexdigest() for one in files if one.is_file()
    }


def checks_to_json(checks: Checks) -> dict[str, Any]:
    """Keep what a promise is made from."""
    kept = "checked", "sampled", "changed", "noise_rate", "thresholds"
    return {name: value for name, value in asdict(checks).items() if name in kept}


def _checks_of(stored: Mapping[str, Any]) -> Checks:
    thresholds = [
        Threshold(**one | {"accuracy": Estimate(**one["accuracy"]), "whole": None})
        for one in stored["thresholds"]
    ]
    rate = stored["noise_rate"] and Estimate(**stored["noise_rate"])
    return Checks(**{**stored, "thresholds": thresholds, "noise_rate": rate})
