"""How rows are to be read: the user's options, and what a fit decided about the columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from redistill.data.codebook import read_codebook
from redistill.inputs import CATEGORY, EMBEDDING, TOKENS, InputKind, kind_named
from redistill.storage.reading_rules import CURRENT_RULES, ReadingRules
from redistill.tables.table import cell_text
from redistill.tables.tools.label_columns import JOINT

ID_AS_INPUT = "id"  # With --probabilities, rows without an input are told apart by their ids.


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadOptions:
    """The flags that say how to read any data. `features` may be a path or an array."""

    features: Any = None
    pictures: Any = None  # The folder in which to look for those that a table names.
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    memory: str | int | None = None
    cluster: str | None = None

    @property
    def asks_to_stream(self) -> bool:
        return self.memory is not None or self.cluster is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class SchemaOptions(ReadOptions):
    """With the flags that say what training data's columns and labels are."""

    label: Any = None  # A name, to which those of several columns of 0 and 1 are joined.
    text: Any = ()  # Like `ignore`: a tuple of names, to which one name or None is turned.
    id: str | None = None
    group: str | None = None
    time: str | None = None
    keep: Any = ()  # Columns to take for no group, time or leak.
    ignore: Any = ()
    task: str | None = None
    votes: Any = None
    annotator: Any = ()  # One column of annotators' names, or each annotator's own.
    vote_id: str | None = None
    vote_label: str | None = None
    abstain: Any = ()  # Values that mean no label, which are turned to text.
    multi_label: str | None = None
    label_confidence: str | None = None
    merge: Any = ()  # Texts of the form OLD=NEW, to which a mapping is turned.
    retag: Any = ()  # The same, of the form STRING=TYPE.
    classes: Any = None  # A `Codebook`, to which a table, a list or a mapping is turned.
    probabilities: Any = None  # Another model's, held out. Then no input is needed.

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", read_codebook(self.classes))
        if isinstance(self.label, list | tuple):
            object.__setattr__(self, "label", JOINT.join(map(str, self.label)) or None)
        for flag in ("merge", "retag"):
            if isinstance(given := getattr(self, flag), Mapping):
                pairs = ["=".join(map(cell_text, pair)) for pair in given.items()]
                object.__setattr__(self, flag, pairs)
        for flag in ("text", "keep", "ignore", "annotator", "abstain", "merge", "retag"):
            names = getattr(self, flag)
            names = () if names is None else [names] if np.isscalar(names) else names
            names = map(cell_text, names) if flag == "abstain" else names
            object.__setattr__(self, flag, tuple(names))

    @property
    def columns(self) -> list[str]:
        single = self.label, self.id, self.group, self.time, self.label_confidence
        named = *single, *self.text, *self.keep, *self.ignore
        return [name for name in named if name is not None]


@dataclass(frozen=True)
class Schema:
    """The part that each column plays."""

    kinds: dict[str, str]  # The name of each input's `InputKind`.
    task: str  # The name of a `Task`.
    label: str | None = None  # None for a folder of pictures.
    id: str | None = None
    group: str | None = None
    time: str | None = None
    classes: list[str] = field(default_factory=list)  # Later labels are spelt to match these.
    spellings: dict[str, str] = field(default_factory=dict)  # Decimal mark or date order.
    task_settings: Mapping[str, Any] = field(default_factory=dict)
    embedding: str | None = None  # The table's column of embeddings.
    abstain: tuple[str, ...] = ()  # Values that mean no label.
    merges: Mapping[str, str] = field(
        default_factory=dict
    )  # From an old class to one of `classes`.
    width: int | None = None  # The number of columns, if they are known by position alone.
    rules: ReadingRules = CURRENT_RULES
    encoding: str | None = None  # The source's, if new data in a code page shares it.

    @property
    def input_kinds(self) -> dict[str, InputKind]:
        return {column: kind_named(name) for column, name in self.kinds.items()}

    @property
    def is_embedded(self) -> bool:
        return EMBEDDING.name in self.kinds.values()

    @property
    def has_tokens(self) -> bool:
        return TOKENS.name in self.kinds.values()

    @property
    def has_inputs(self) -> bool:
        return self.kinds != {ID_AS_INPUT: CATEGORY.name}

    @property
    def is_only_rich(self) -> bool:
        """Whether the inputs are only texts, pictures or embeddings."""
        return all(kind.is_rich for kind in self.input_kinds.values())

    @property
    def reads_files(self) -> bool:
        """Whether some cells only name the files that hold the inputs."""
        return any(kind.in_files for kind in self.input_kinds.values())
