"""Texts, pictures and columns to features. Nothing here reads a label."""

from redistill.inputs.cache import cache_folder
from redistill.inputs.categories import CATEGORY
from redistill.inputs.dates import DATE
from redistill.inputs.embeddings import EMBEDDING
from redistill.inputs.encoder import Encoder, fit_encoder, load_encoder, save_encoder
from redistill.inputs.kinds import KINDS, UNUSED, ValueReader, infer_kind, kind_named, row_hashes
from redistill.inputs.numbers import NUMBER
from redistill.inputs.picture_files import open_picture
from redistill.inputs.pictures import PICTURE
from redistill.inputs.protocol import Encoded, InputKind
from redistill.inputs.texts import TEXT
from redistill.inputs.words import TOKENS

__all__ = [
    "CATEGORY",
    "DATE",
    "EMBEDDING",
    "KINDS",
    "NUMBER",
    "PICTURE",
    "TEXT",
    "TOKENS",
    "UNUSED",
    "Encoded",
    "Encoder",
    "InputKind",
    "ValueReader",
    "cache_folder",
    "fit_encoder",
    "infer_kind",
    "kind_named",
    "load_encoder",
    "open_picture",
    "row_hashes",
    "save_encoder",
]
