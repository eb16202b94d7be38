"""Sizes past which input is refused. Each is far above what a real job brings."""

from redistill.errors import InputError

MAX_CLASSES = 10_000
MAX_COLUMNS = 20_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_NESTING = 32
MAX_SPARSE_CELLS = 50_000_000  # In a sheet or a JSON file, where empty cells take no room on disk.
MAX_PACKING_RATIO = 200
MAX_PADDING_RATIO = 100
_ALWAYS_PADDED_CELLS = 2_000_000
_ALWAYS_UNPACKED_BYTES = 64 * 2**20


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has over {MAX_COLUMNS:,} columns, which is the limit. "
            "Save wide numeric data as a .npy file and pass it as --features."
        )


def check_sparse_cells(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_SPARSE_CELLS:
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, over the limit of "
            f"{MAX_SPARSE_CELLS:,} cells. Remove stray cells, or save it as CSV or Parquet."
        )


def check_padding(cells: int, present: int, name: str) -> None:
    """Short rows are filled to the header's width, so a small file could fill the memory."""
    if cells > max(_ALWAYS_PADDED_CELLS, MAX_PADDING_RATIO * present):
        raise InputError(
            f"The header of {name} is over {MAX_PADDING_RATIO} times as wide as its rows, which is "
            "the limit. Remove its stray cells."
        )


def check_unpacked_size(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it is sound, save it as a plain CSV file."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )


def nested_too_deep(place: str) -> InputError:
    return InputError(f"{place} is nested over the limit of {MAX_NESTING} levels. Flatten it.")
