import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from redistill.cli import main

# No detector would choose this code page for so few letters.
ENCODING, CLASSES = "cp437", ["été", "größe"]


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.fixture(autouse=True)
def _with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"é": [n % 2 + n / 99 for n in range(40)], "label": CLASSES * 20})
    table.to_csv("data.csv", index=False, encoding=ENCODING)


@pytest.mark.parametrize("flags", ["", "--memory 1GB"])
def test_a_run_reads_its_source_again_as_it_recorded(flags, monkeypatch):
    monkeypatch.setattr("redistill.data.sources.LARGEST_FILE_HELD", 0)
    command(f"fit data.csv --test data.csv --encoding {ENCODING} {flags}")
    predicted = command(f"predict run data.csv --encoding {ENCODING} {flags}").stdout
    said = command("review run --queue queue.csv").output + command("export run --out c.csv").output

    assert (
        json.loads(Path("run/manifest.json").read_text())["source"]["dialect"]["encoding"]
        == "cp437"
    )
    assert predicted.splitlines()[1].startswith("1,été,")
    assert "has changed" not in said
    assert set(pd.read_csv("queue.csv").given) == set(CLASSES)
    assert Path("c.csv").read_bytes() == Path("data.csv").read_bytes()

    Path("data.csv").write_text(Path("data.csv").read_text(ENCODING), "utf-8")
    assert "has changed" not in command("export run --out d.csv --encoding utf-8").output


def test_a_corrupted_copy_keeps_the_encoding():
    command(f"corrupt data.csv --kind pair --rate 1 --out copy.csv --encoding {ENCODING}")

    assert pd.read_csv("copy.csv", encoding=ENCODING).label.tolist() == CLASSES[::-1] * 20


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(name):
    assert f"--encoding {name} is not known" in command(f"fit data.csv --encoding {name}").stderr
