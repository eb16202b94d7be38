"""The `redistill` process, and `python -m redistill`."""

import gc

from redistill.cli import main


def run() -> None:
    """Imports make many objects that live to the end, so spare the collector most of them."""
    gc.set_threshold(50_000)
    try:
        main(prog_name="redistill")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
