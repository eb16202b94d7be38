"""Texts: read by a pretrained sentence encoder or, in any language, counted as n-grams."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from redistill.inputs.cells import Column, clean_text
from redistill.inputs.entailment import EntailmentEncoder
from redistill.inputs.ngrams import NgramEncoder
from redistill.inputs.pretrained import Pretrained
from redistill.inputs.protocol import ColumnEncoder, InputKind, ModelChoice
from redistill.inputs.sentence_settings import (
    SentenceSettings,
    later_modules,
    prompt_of,
    require_known_options,
)
from redistill.inputs.sentences import TEXT_LAYOUT, SentenceEncoder
from redistill.inputs.text_networks import is_bert
from redistill.inputs.text_views import ViewsEncoder
from redistill.inputs.tokens import load_tokenizer
from redistill.tables.names import TEXT_NAMES
from redistill.tables.table import cell_text

DEFAULT_TEXT_MODEL = "intfloat/e5-small-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MANY_SENTENCES = 30
# Everyday English has three quarters or more; other languages have a half or much less.
_ENOUGH_KNOWN_WORDS = 0.65
# Technical English has fewer known words, but in any English prose a tenth or more are these.
_FUNCTION_WORDS = {"the", "and", "that", "with", "this", "from", "were", "have", "you", "which"}
_ENOUGH_FUNCTION_WORDS = 0.08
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
        if choice.hypothesis:
            usual = self.fit_encoder(columns, replace(choice, hypothesis=None))
            return EntailmentEncoder.fit(usual, columns, choice)
        if choice.name == NgramEncoder.name:
            return NgramEncoder.fit(columns)
        model = Pretrained(TEXT_LAYOUT, choice.name or DEFAULT_TEXT_MODEL)
        if choice.name is None:
            words = sample_of_words([text for column in columns for text in column])
            tokenizer = load_tokenizer(model.settings_folder)
            known = fmean(tokenizer.token_to_id(word) is not None for word in words)
            if known < _ENOUGH_KNOWN_WORDS and not is_english_prose(words):
                model = Pretrained(TEXT_LAYOUT, MULTILINGUAL_MODEL)
                choice.notes.append(
                    f"The default encoder reads English and knows only {known:.0%} of these words, "
                    "so a multilingual one is used beside n-grams. To try a model for this "
                    "language, pass it as --encoder."
                )
        require_known_options(model.folder)
        has_views = _has_views(model)
        prompt = prompt_of(model.folder, model.state()["name"], model.digest)
        sentences = SentenceEncoder(model, choice.device, prompt, inner_layers=has_views)
        return ViewsEncoder.fit(sentences, columns, choice) if has_views else sentences

    def load(self, encoder: str, state: dict[str, Any], choice: ModelChoice) -> ColumnEncoder:
        if encoder == EntailmentEncoder.name:
            usual = self.load(state["usual"]["encoder"], state["usual"]["state"], choice)
            return EntailmentEncoder.load(usual, state, choice.device)
        if encoder == NgramEncoder.name:
            return NgramEncoder(state["buckets"], state["idf"])
        load = ViewsEncoder.load if "projections" in state else SentenceEncoder.load
        return load(state, choice.name, choice.device)


def _has_views(model: Pretrained) -> bool:
    """Whether its inner layers can be read. A model that adds modules to a BERT is left whole."""
    folder = model.folder
    is_plain = not later_modules(folder) and len(SentenceSettings.read(folder).pooling) == 1
    return is_plain and is_bert(folder) and model.weights[0].suffix == ".safetensors"


def is_english_prose(words: Sequence[str]) -> bool:
    return fmean(word in _FUNCTION_WORDS for word in words) >= _ENOUGH_FUNCTION_WORDS


def sample_of_words(texts: Sequence[str]) -> list[str]:
    """Words of one or two letters are left out, since any language's are in the vocabulary."""
    sample = texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]
    words = [word for text in sample for word in _WORD.findall(text[:_SAMPLE_CHARACTERS].lower())]
    return words or [""]


TEXT = TextKind()
