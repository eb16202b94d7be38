"""What a run takes from its codebook."""

from collections.abc import Mapping
from typing import Any

from redistill.data import Schema
from redistill.data.codebook import Codebook, Definition, read_codebook
from redistill.errors import InputError
from redistill.inputs import TEXT
from redistill.runs.options import HIGH, FitOptions
from redistill.tables.names import quoted
from redistill.tasks import cells_for

MOST_NAMED, LONGEST_HYPOTHESIS = 10, 300


def definitions(schema: Schema, codebook: Codebook | None) -> dict[str, Definition]:
    """Return the codebook's entries, by their names as the labels spell them."""
    entries = codebook or ()
    return dict(zip(cells_for(schema).spelt([one.name for one in entries]), entries, strict=True))


def described(schema: Schema, options: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """Return the summary's `codebook`, from the options of a manifest."""
    entries = definitions(schema, read_codebook(options.get("classes")))
    return [vars(one) | {"name": name} for name, one in entries.items()] or None


def codebook_warnings(schema: Schema, codebook: Codebook | None) -> list[str]:
    if codebook and not schema.classes:
        raise InputError("The labels are numbers, and --classes is for classes. Leave it out.")
    lacking = sorted({*schema.classes} - definitions(schema, codebook).keys()) if codebook else []
    return [f"The labels name classes that the codebook lacks: {quoted(lacking)}."] * bool(lacking)


def hypothesis_for(schema: Schema, options: FitOptions) -> str | None:
    """Return the sentence beside which --effort high reads each text."""
    if options.effort != HIGH:
        return None
    if TEXT.name not in schema.kinds.values():
        raise InputError("--effort high reads texts, and no column is one. Name one with --text.")
    known = definitions(schema, options.classes)
    entries = [known.get(name, Definition(name)) for name in schema.classes]
    if len(entries) == 2:  # To entail one of two classes is to deny the other.
        entry = min(entries, key=lambda one: (not one.description, len(one.name)))
        return (entry.description or f"This text is {entry.words}.")[:LONGEST_HYPOTHESIS]
    if not 2 < len(entries) <= MOST_NAMED:
        return "This text is about a certain topic."
    *most, last = (one.words for one in entries)
    return f"This text is {', '.join(most)} or {last}."[:LONGEST_HYPOTHESIS]
