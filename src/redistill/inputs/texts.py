"""Texts: read by a pretrained sentence encoder or, in any language, counted as n-grams."""

import re
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer

from redistill.inputs.cells import Column, clean_text
from redistill.inputs.ngrams import NgramEncoder
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import ColumnEncoder, InputKind, ModelChoice
from redistill.inputs.sentences import DEFAULT_TEXT_MODEL, TEXT_LAYOUT, SentenceEncoder
from redistill.tables.names import TEXT_NAMES
from redistill.tables.table import cell_text

_MANY_SENTENCES = 30
# English of many kinds has three quarters or more; other languages have a half or much less.
_ENOUGH_KNOWN_WORDS = 0.65
_WORD = re.compile(r"[^\W\d_]{3,}")
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 1000, 500


class TextKind(InputKind):
    """Values are a list of str."""

    name, title, shown_as, is_rich = "text", "Text", "text", True

    def detect(self, column: Column) -> str | None:
        (distinct, filled), words, name = column.counts, column.mean_words, column.last_word
        is_varied = distinct > filled / 2
        is_named = name == "text" or (name in TEXT_NAMES and (is_varied or words >= 3))
        is_prose = not column.is_one_word and (
            (is_varied and (words >= 3 or filled >= 20))
            or (words >= 4 and distinct > _MANY_SENTENCES)
            or words >= 6
        )
        return self.name if is_named or is_prose else None

    def from_items(self, items: Sequence[Any]) -> list[str]:
        return [clean_text(cell_text(item)) for item in items]

    def takes_model(self, name: str) -> bool:
        return True

    def fit_encoder(self, columns: Sequence[Sequence[str]], choice: ModelChoice) -> ColumnEncoder:
        if choice.name == NgramEncoder.name:
            return NgramEncoder.fit(columns)
        model = Pretrained(TEXT_LAYOUT, choice.name or DEFAULT_TEXT_MODEL)
        encoder = SentenceEncoder(model, choice.device)
        if choice.name is not None:
            return encoder
        known = _share_of_known_words([t for column in columns for t in column], encoder.tokenizer)
        if known >= _ENOUGH_KNOWN_WORDS:
            return encoder
        choice.notes.append(
            f"The default encoder reads English and knows only {known:.0%} of these words, so "
            "character n-grams are used. To try a model for this language, pass it as --encoder."
        )
        return NgramEncoder.fit(columns)

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        if encoder == NgramEncoder.name:
            return NgramEncoder(state["buckets"], state["idf"])
        model = Pretrained(TEXT_LAYOUT, **state, local_copy=choice.name)
        return SentenceEncoder(model, choice.device)


def _share_of_known_words(texts: Sequence[str], tokenizer: Tokenizer) -> float:
    """Return the share of words that the tokenizer holds whole, and need not break up.

    Words of one or two letters are left out, since any language's are in the vocabulary.
    """
    sample = texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]
    words = [word for text in sample for word in _WORD.findall(text[:_SAMPLE_CHARACTERS])]
    if not words:
        return 0.0
    return sum(tokenizer.token_to_id(word.lower()) is not None for word in words) / len(words)


TEXT = TextKind()
