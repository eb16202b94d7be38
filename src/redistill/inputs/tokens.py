"""Texts to the windows of token ids that a sentence model reads."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tokenizers import Encoding, Tokenizer

from redistill.errors import InputError
from redistill.inputs.sentence_settings import SentenceSettings

MAX_CHARACTERS = 100_000
# No language averages more than this, so a text that is cut need not be tokenized to its end.
_MAX_CHARACTERS_PER_TOKEN = 40


def load_tokenizer(folder: Path) -> Tokenizer:
    path = folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is not a tokenizer. Copy the encoder again.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Splitter:
    """Every window has the model's special tokens around it, and the prompt at its start."""

    def __init__(self, folder: Path, settings: SentenceSettings, prompt: str) -> None:
        self._tokenizer, self._settings, self._prompt = load_tokenizer(folder), settings, prompt
        marked, alone = self._encode(["a", prompt.rstrip()])
        self._opening, self._closing = (
            next((at for at, part in enumerate(marked.sequence_ids[::step]) if part == 0), 0)
            for step in (1, -1)
        )
        # The opening marks count as part of a prompt, as they do in sentence-transformers.
        self.prompt_tokens = len(alone) - self._closing if prompt else 0

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Cut each text into the fewest windows, of equal length."""
        encodings = self._encode([self._prompt + text.strip()[:MAX_CHARACTERS] for text in texts])
        return [self._split(encoding.ids) for encoding in encodings]

    def starts(self, texts: Sequence[str]) -> list[tuple[list[int], bool]]:
        """Return as much of each text as one window holds, and whether there was more."""
        limit = self._settings.max_tokens
        starts = [text.strip()[: limit * _MAX_CHARACTERS_PER_TOKEN] for text in texts]
        found = []
        for start, ids in zip(starts, (one.ids for one in self._encode(starts)), strict=True):
            is_cut = len(ids) > limit or len(start) >= limit * _MAX_CHARACTERS_PER_TOKEN
            del ids[limit - self._closing : len(ids) - self._closing]
            found.append((self._split(ids)[0], is_cut))
        return found

    def _encode(self, texts: list[str]) -> list[Encoding]:
        lower = self._settings.lower_case
        return [self._tokenizer.encode(text.lower() if lower else text) for text in texts]

    def _split(self, ids: list[int]) -> list[list[int]]:
        if len(ids) <= self._settings.max_tokens:
            # A tokenizer that adds no marks of its own gives no token at all for an empty text.
            return [ids or [self._settings.pad_id]]
        first, stop = max(self._opening, self.prompt_tokens), len(ids) - self._closing
        room = max(self._settings.max_tokens - first - self._closing, 1)
        count = -((first - stop) // room)
        bounds = [first + (stop - first) * index // count for index in range(count + 1)]
        return [ids[:first] + ids[start:end] + ids[stop:] for start, end in pairwise(bounds)]
