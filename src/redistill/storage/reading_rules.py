"""The choices by which a run reads its source and new data.

A run keeps those that it was made with, so that its rows and its decisions are found again.
"""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class ReadingRules:
    """The defaults are today's. Format 1 did none of these things."""

    number: int = 3  # As a run stores them: the first format that read in this way.

    # Text files.
    refuses_other_formats: bool = True  # Such as SQLite, which would pass for delimited text.
    reads_fasttext: bool = True
    finds_missing_header: bool = True
    strict_delimiters: bool = True  # A delimiter inside quotes or a header's cell does not count.
    literal_quotes: bool = True  # In a tab-separated file whose quotes no writer would have made.
    unescapes_cells: bool = True  # Takes off the apostrophe that keeps a cell from being run.
    escapes_only_formulas: bool = True  # In a corrected copy.
    exact_whole_numbers: bool = True  # In JSON.
    tables_in_txt: bool = True  # New data in a .txt file may have columns.
    own_code_page: bool = True  # New data need not be in the code page of the source.

    # Columns.
    typed_columns: bool = True  # Declared classes, lists and pictures stay what they are.
    wide_timestamps: bool = True  # Parquet's INT96 is read beyond the year 2262.
    inline_pictures: bool = True  # Data URIs.
    finds_embeddings: bool = True  # In any column of long lists that is not named as a label.
    hides_soft_labels: bool = True  # The columns of `export --soft` are no inputs.
    finds_structure: bool = True  # Groups, time, and columns that give the label away.

    # Labels and votes.
    reads_tool_exports: bool = True
    reads_tags: bool = True  # And refuses boxes, audio and preference pairs.
    plain_labels: bool = True  # Abstentions, and labels wrapped in a list or a model's words.
    keeps_list_style: bool = True  # A corrected label is written as its column writes lists.
    finds_vote_layouts: bool = True  # Besides id,annotator,label in a file of its own.
    matches_votes_by_cells: bool = True  # Where their ids may be a tool's own numbers.

    # Merged cells, repeated headers, dates in words, labels inside objects, and further tools.
    reads_more_shapes: bool = True

    # Streamed rows.
    finds_streamed_totals: bool = True
    shared_digest: bool = True  # They get the digest that they would have in memory.


CURRENT_RULES = ReadingRules()
RULES = {
    1: ReadingRules(1, *(False for _ in fields(ReadingRules)[1:])),
    2: ReadingRules(2, finds_structure=False, reads_tags=False, reads_more_shapes=False),
    3: CURRENT_RULES,
}
