"""A list of tokens beside a list of their tags, as in CoNLL and in Hugging Face's data sets."""

from typing import Any

from redistill.errors import InputError
from redistill.spans import IO, TAG, are_tags, as_label, entities_in, in_label, scheme_of, tags_of
from redistill.tables.lists import listed, sentence_in
from redistill.tables.names import counted, name_key, quoted
from redistill.tables.table import Table, cell_text, is_text
from redistill.tables.tools.export import Export, Question, line_question

_TOOL = "a file of tagged sentences"
_TOKENS = ("tokens", "words")
_TAGS = ("nertags", "ner", "tags", "labels", "label")  # The first that is there is fitted.


def sentences(stored: Table) -> Export | None:
    names = {name_key(name): name for name, cells in stored.columns.items() if is_text(cells)}
    tokens = next((names[key] for key in _TOKENS if key in names), None)
    if tokens is None or not stored.dialect.rules.reads_tags:
        return None
    lengths = [len(listed(cell) or ()) for cell in stored.cells(tokens)[:200]]
    lists = {name: _beside(stored, name, lengths) for name in names.values() if name != tokens}
    asked = [name for name, items in lists.items() if items and are_tags(items)]
    usual = next((names[key] for key in _TAGS if lists.get(names.get(key, ""))), None)
    if usual not in asked and (usual or stored.dialect.format == "conll"):
        refusal = (
            "Its tags are numbers with no names. Save it as Parquet with `datasets`, which keeps "
            "them, or write each tag as text, such as B-PER."
            if usual and all(one.lstrip("-").isdecimal() for one in lists[usual])
            else "No column of it holds the tags of entities, such as O, B-PER and I-PER."
        )
        return Export(_TOOL, stored, {}, refusal=refusal, tagged=tokens)
    if not asked:
        return None
    questions = {name: _question(stored, tokens, name) for name in asked}
    return Export(_TOOL, stored, questions, tagged=tokens, usual=usual or asked[-1])


def _beside(stored: Table, column: str, lengths: list[int]) -> list[str]:
    """Return the first rows' items, if most of those rows list one for each token."""
    lists = [listed(cell) or [] for cell in stored.cells(column)[: len(lengths)]]
    alike = [len(own) == length for own, length in zip(lists, lengths, strict=True) if own]
    return [cell_text(one) for own in lists for one in own] if 2 * sum(alike) > len(alike) else []


def _question(stored: Table, tokens: str, column: str) -> Question:
    """A row with no tags at all has no label."""
    every = [[cell_text(tag) for tag in listed(cell) or ()] for cell in stored.cells(column)]
    scheme, labels = scheme_of(every), []
    for row, (cell, tags) in enumerate(zip(stored.cells(tokens), every, strict=True), start=1):
        words, place = sentence_in(cell).words, f"{stored.name}, sentence {row}"
        if tags and len(tags) != len(words):
            raise InputError(
                f"{place} has {counted(len(words), 'token')} and {counted(len(tags), 'tag')}. "
                "Give each token one tag."
            )
        for word, tag in zip(words, tags, strict=False):
            if not (TAG.fullmatch(tag) or (tag and scheme == IO)):
                raise InputError(
                    f"{place}: the tag of {quoted([word])} is {quoted([tag])}. Write O, or a tag "
                    "such as B-PER or I-PER."
                )
        labels.append(as_label(words, entities_in(tags)) if tags else "")
    spellings = {one.type: own[one.start] for own in every for one in entities_in(own)}
    spellings = {name: tag if scheme == IO else tag[2:] for name, tag in spellings.items()}

    def write(line: int, new: list[str]) -> dict[str, Any]:
        words, entities = in_label(new[0])
        spelt = [one._replace(type=spellings.get(one.type, one.type)) for one in entities]
        return {column: tags_of(spelt, len(words), scheme)}

    return line_question(labels, None, write)
