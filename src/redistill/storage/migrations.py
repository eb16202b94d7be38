"""Records of formats 1 and 2, restated as today's.

Format 3 stores a record under its kind, with each field under its name in the code. To rename or
drop a field or a kind that format 2 has, add a line here. A new field needs only a default.
Format 1 is first restated as format 2, so nothing there changes.
"""

from collections.abc import Callable
from typing import Any

from redistill.storage import format_1
from redistill.storage.codec import FORMAT, Build

# Every key is a kind of format 2. An estimator is a kind too, whose fields are its attributes.
RENAMED_FIELDS: dict[str, dict[str, str]] = {
    "summary": {"transition": "flips"},
}
DROPPED_FIELDS: dict[str, tuple[str, ...]] = {
    "summary": ("is_cautious",),
    "regression summary": ("xi", "xi_grid", "xi_errors"),
}
RENAMED_KINDS: dict[str, str] = {}
# For a change that is more than a name. The function gets today's builder and the fields, once
# they are renamed and dropped, and returns what stands in the record's place.
RESTATED: dict[str, Callable[[Build, dict[str, Any]], Any]] = {}


def builders(build: Build) -> dict[int, Build]:
    """Given today's builder of records, return one for each format."""

    def build_format_2(kind: str, stored: dict[str, Any]) -> Any:
        renamed, dropped = RENAMED_FIELDS.get(kind, {}), DROPPED_FIELDS.get(kind, ())
        fields = {renamed.get(name, name): stored[name] for name in stored if name not in dropped}
        if kind in RESTATED:
            return RESTATED[kind](build, fields)
        return build(RENAMED_KINDS.get(kind, kind), fields)

    return {1: format_1.estimator_builder(build_format_2), 2: build_format_2, FORMAT: build}
