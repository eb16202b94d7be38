"""What a release promises. surface.txt may grow, and only what the manual frees may change."""

import re
from pathlib import Path

from tests.release import surface

PINNED = Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()
DOCS = Path(__file__).parents[2] / "docs"


def words_in(*pages):
    return set(re.findall(r"[\w-]+", " ".join(page.read_text(encoding="utf-8") for page in pages)))


def test_the_public_surface_is_the_pinned_one():
    assert list(surface.lines()) == PINNED


def test_the_reference_names_every_public_name():
    names = {name for module in surface.MODULES for name in module.__all__}

    assert names - words_in(DOCS / "reference/api.md") == set()


def test_the_manual_names_every_flag():
    """A method's flags are documented as its arguments."""
    flags, words = re.findall(r" --([\w-]+)", "\n".join(PINNED)), words_in(*DOCS.rglob("*.md"))

    assert [flag for flag in flags if not {f"--{flag}", flag.replace("-", "_")} & words] == []
