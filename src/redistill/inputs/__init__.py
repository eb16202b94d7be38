"""Texts, pictures and columns to features. Nothing here sees a label."""

from redistill.inputs.cache import cache_folder
from redistill.inputs.choice import fit_encoder
from redistill.inputs.encoder import Encoder
from redistill.inputs.pictures import open_picture
from redistill.inputs.protocol import Encoded
from redistill.inputs.storage import load_encoder, save_encoder

__all__ = [
    "Encoded",
    "Encoder",
    "cache_folder",
    "fit_encoder",
    "load_encoder",
    "open_picture",
    "save_encoder",
]
