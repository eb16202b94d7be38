"""CoNLL: a token on each line, with its tags in further columns, and sentences set apart."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from redistill.errors import InputError
from redistill.spans import are_tags, in_label, tags_of
from redistill.tables.delimited import lines_of
from redistill.tables.edits import Edits
from redistill.tables.files import File, Format
from redistill.tables.lists import listed
from redistill.tables.names import counted, numbered_column
from redistill.tables.table import Table, text_array

TOKENS, TAGS = "tokens", "ner_tags"
_SUFFIXES = {".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes"}
_NO_TOKEN = re.compile(r"-DOCSTART-|# [^\t]*?[=:]|# ?(?:sent_id|text|id|newdoc|newpar)\b")
_HEADER = re.compile(r"(?i)(?:words?|tokens?)\s(?:.*\s)?(?:ner|tags?|labels?|ner_tags?)\s*$")
_SAMPLE_CHARACTERS = 100_000


class _Layout:
    """The numbers of each sentence's lines, and which of their fields are tokens and tags."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(lines)
        tabbed = sum("\t" in line for line in self.lines)
        is_tabbed = 2 * tabbed > sum(map(bool, map(str.strip, self.lines)))
        self._field = re.compile(r"[^\t\r\n]+" if is_tabbed else r"[^ \t\r\n]+")
        self.sentences = list(self._sentences())
        sample = [self.fields(at) for own in self.sentences[:500] for at in own]
        self.width = max(sizes := Counter(map(len, sample)), key=sizes.__getitem__, default=0)
        columns = list(zip(*(one for one in sample if len(one) == self.width), strict=True))
        self.tags = [at for at, own in enumerate(columns) if self.width > 1 and are_tags(own)]
        numbers = [at for at, own in enumerate(columns[:-1]) if all(c[:1].isdigit() for c in own)]
        self.token = min({*range(self.width)} - {*self.tags, *numbers}, default=0)

    def spans(self, at: int) -> list[re.Match[str]]:
        return list(self._field.finditer(self.lines[at]))

    def fields(self, at: int) -> list[str]:
        return [field.strip() for field in self._field.findall(self.lines[at])]

    @property
    def columns(self) -> dict[str, int]:
        """The last column of tags is the entities', as those before it are usually of chunks."""
        others = {numbered_column(at + 1): at for at in self.tags[:-1]}
        return {TOKENS: self.token} | others | ({TAGS: self.tags[-1]} if self.tags else {})

    def _sentences(self) -> Iterator[list[int]]:
        def is_token(at: int) -> bool:
            line = self.lines[at]
            is_header = at == 0 and _HEADER.match(line)
            return bool(line.strip() and not _NO_TOKEN.match(line) and not is_header)

        return (list(own) for is_kept, own in groupby(range(len(self.lines)), is_token) if is_kept)


def as_conll(labels: Iterable[str]) -> str:
    return "".join(
        "".join(map("{}\t{}\n".format, words, tags_of(entities, len(words)))) + "\n"
        for words, entities in map(in_label, labels)
    )


def _recognises(file: File) -> bool:
    is_named = _SUFFIXES.intersection(suffix.lower() for suffix in file.path.suffixes[-2:])
    return file.dialect.rules.reads_tags and bool(is_named or is_conll(file.text))


def is_conll(text: str) -> bool:
    start = text[:_SAMPLE_CHARACTERS].strip()
    if not re.search(r"[\r\n][ \t]*[\r\n]", start.replace("\r\n", "\n")):
        return False
    layout = _Layout(lines_of(start))
    words = [layout.fields(at)[layout.token :][:1] for own in layout.sentences for at in own]
    are_words = 10 * sum(" " in "".join(word) for word in words) < len(words)
    return len(layout.sentences) > 1 and bool(layout.tags) and are_words


def _read(file: File) -> Table:
    layout, sentences = _Layout(lines_of(file.text)), []
    for own in layout.sentences:
        sentences.append(rows := [layout.fields(at) for at in own])
        for at, fields in zip(own, rows, strict=True):
            if len(fields) != layout.width:
                raise InputError(
                    f"{file.name}, line {at + 1} has {counted(len(fields), 'field')}, where the "
                    f"others have {layout.width}. Give it one token with its tags, or remove it."
                )
    columns = {
        name: text_array([fields[at] for fields in rows] for rows in sentences)
        for name, at in layout.columns.items()
    }
    return Table(file.name, columns, replace(file.dialect, format="conll"))


def _edit(file: File, table: Table, edits: Edits) -> str:
    layout = _Layout(lines_of(file.text))
    lines, column = layout.lines, layout.columns[edits.column]
    for row, cell in edits.typed.items():
        for at, tag in zip(layout.sentences[row], listed(cell) or [], strict=True):
            old = layout.spans(at)[column]
            new = old[0].replace(old[0].strip(), tag)
            lines[at] = lines[at][: old.start()] + new + lines[at][old.end() :]
    for row in edits.removed:
        start, stop = layout.sentences[row][0], layout.sentences[row][-1] + 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        stop += stop < len(lines) and not lines[stop].strip()
        lines[start:stop] = [""] * (stop - start)
    return "".join(lines)


CONLL = Format(("conll",), _read, _edit, recognises=_recognises)
