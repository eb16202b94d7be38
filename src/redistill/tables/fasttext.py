"""fastText's format: a text on each line, with its labels as words that start with `__label__`."""

import re
from dataclasses import replace

from redistill.tables.delimited import lines_of
from redistill.tables.edits import Edits, only_as_csv
from redistill.tables.files import File, Format
from redistill.tables.table import Table, text_array
from redistill.tables.tools.export import as_answer, labels_in

_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def _unquoted(line: str, file: File) -> str:
    """doccano writes its lines as a CSV file's, so those with a comma or a quote are quoted."""
    is_quoted = line.startswith('"__label__') and file.dialect.rules.reads_more_shapes
    return line.strip()[1:].removesuffix('"').replace('""', '"') if is_quoted else line


def _recognises(file: File) -> bool:
    first = _unquoted(file.text[:100_000].lstrip().partition("\n")[0], file).rstrip()
    found = [match.span() for match in _LABEL.finditer(first)]
    is_at_an_end = bool(found) and (found[0][0] == 0 or found[-1][1] == len(first))
    return file.dialect.rules.reads_fasttext and is_at_an_end


def _read(file: File) -> Table:
    lines = [_unquoted(line, file) for line in lines_of(file.text) if line.strip()]
    columns = {
        "text": text_array(_LABEL.sub("", line).strip() for line in lines),
        "label": text_array(as_answer(_LABEL.findall(line) or [""]) for line in lines),
    }
    return Table(file.name, columns, replace(file.dialect, format="fasttext"))


def _edit(file: File, table: Table, edits: Edits) -> str:
    lines, cells = list(lines_of(file.text)), table.cells("label")
    rows = [at for at, line in enumerate(lines) if line.strip()]
    for row, cell in (edits.typed | {r: cells[h] for r, h in edits.copied.items()}).items():
        labels, line = labels_in(cell), lines[rows[row]]
        if edits.column != "label" or any(len(label.split()) > 1 for label in labels):
            raise only_as_csv(table.name, f"the label {cell!r} is not one word")
        mark = '"' * (_unquoted(line, file) != line)
        line = line.removeprefix(mark)
        at = found.start() if (found := _LABEL.search(line)) else 0
        rest = _LABEL.sub("", line[at:])
        words = " ".join(f"__label__{label}" for label in labels)
        lines[rows[row]] = mark + line[:at] + words + " " * bool(words and rest.strip()) + rest
    for row in edits.removed:
        lines[rows[row]] = ""
    return "".join(lines)


FASTTEXT = Format(("fasttext",), _read, _edit, recognises=_recognises)
