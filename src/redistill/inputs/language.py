"""Telling from the texts alone whether an English sentence encoder can read them."""

import re
from collections.abc import Sequence

from tokenizers import Tokenizer

# English of many kinds has three quarters or more; other languages have a half or much less.
ENOUGH_KNOWN_WORDS = 0.65
_WORD = re.compile(r"[^\W\d_]{3,}")
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 1000, 500


def share_of_known_words(texts: Sequence[str], tokenizer: Tokenizer) -> float:
    """Return the share of words that the tokenizer holds whole, and need not break up.

    Words of one or two letters are left out, since any language's are in the vocabulary.
    """
    sample = texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]
    words = [word for text in sample for word in _WORD.findall(text[:_SAMPLE_CHARACTERS])]
    if not words:
        return 0.0
    return sum(tokenizer.token_to_id(word.lower()) is not None for word in words) / len(words)
