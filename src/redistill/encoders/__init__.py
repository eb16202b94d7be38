"""Texts, pictures and columns to features. Nothing here sees a label."""

from redistill.encoders.cache import cache_folder
from redistill.encoders.choice import fit_encoder
from redistill.encoders.encoder import Encoder
from redistill.encoders.pictures import open_picture
from redistill.encoders.protocol import Encoded
from redistill.encoders.storage import load_encoder, save_encoder

__all__ = [
    "Encoded",
    "Encoder",
    "cache_folder",
    "fit_encoder",
    "load_encoder",
    "open_picture",
    "save_encoder",
]
