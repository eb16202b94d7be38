"""Column names: comparing them as a person would, and the ones that tell a column's part."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

LABEL_NAMES = ({"label", "labels"}, {"target", "class"})  # The first set outranks the second.
TEXT_NAMES = {
    *("text", "sentence", "utterance", "query", "question", "message", "tweet", "review"),
    *("subject", "title", "headline", "body", "content", "description", "comment"),
}
FAMILIAR_NAMES = frozenset({"id", "text", *LABEL_NAMES[0], *LABEL_NAMES[1]})
UNNAMED = "Unnamed: "  # As pandas has it, so that a table which passed through pandas reads alike.


def name_key(name: str) -> str:
    """Return what is left of a name without its case, spaces and separators.

    >>> name_key(" Ticket_ID") == name_key("ticket id")
    True
    """
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> list[str]:
    """Split a name into its words.

    >>> name_words("customerID"), name_words("Row no.")
    (['customer', 'id'], ['row', 'no'])
    """
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [""]


def numbered_column(number: int) -> str:
    """Name a column of a table that has no header. The first is 1."""
    return f"column {number}"


def quoted(values: Iterable[str], most: int = 8) -> str:
    """List some values for a message, with long ones and a long list cut short.

    >>> quoted("abc", most=2)
    "'a', 'b' and more"
    """
    first = list(islice(values, most + 1))
    shown = [repr(value if len(value) <= 60 else f"{value[:57]}...") for value in first[:most]]
    return ", ".join(shown) + " and more" * (len(first) > most)


def counted(count: int, noun: str) -> str:
    """Put a count before a noun that takes an s.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
