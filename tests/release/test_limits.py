"""Past each stated limit, the command refuses by name, under caps that the kernel enforces."""

import gzip
import json
import struct
import subprocess
import sys
import zlib

import openpyxl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")

# Once its imports are done, the process gets 800 MB and 60 seconds of CPU for all the cases.
CAPPED = """
import json, re, resource, sys, time
from pathlib import Path
from click.testing import CliRunner
import redistill.workflow
from redistill.cli import main
from redistill.inputs import open_picture

held = 1024 * int(re.search(r"VmData:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
resource.setrlimit(resource.RLIMIT_DATA, (held + 800_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 60,) * 2)
answers = {}
try:
    bytearray(900_000_000)
except MemoryError:
    answers["capped"] = True
for name in sys.argv[1:]:
    if name.endswith(".png"):  # A run would skip it, once it had fetched its encoder.
        try:
            open_picture(Path(name))
        except redistill.InputError as error:
            answers[name] = [1, str(error)]
        continue
    result = CliRunner().invoke(main, ["fit", name])
    answers[name] = [result.exit_code, result.stderr]
print(json.dumps(answers))
"""


def lines(header, rows):
    return lambda path: path.write_text("\n".join([header, *rows]))


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "text", "stray"
    book.save(path)


def deep_folders(path):
    (path / "cat").joinpath(*"a" * 40).mkdir(parents=True)
    (path / "dog").mkdir()


def huge_picture(path):
    """Write a PNG file that claims 40,000 × 40,000 pixels, or 4.8 GB."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))


WIDE = ",".join(f"c{column}" for column in range(19_999))
CASES = {
    "classes.csv": (lines("x,label", [f"{n % 7},c{n // 2}" for n in range(20_002)]), "10,000"),
    "columns.csv": (lines(f"{WIDE},x,label", ["1," * 20_000 + "a"]), "20,000"),
    "cell.csv": (lines("text,label", ["x" * 1_000_001 + ",a"]), "1,000,000"),
    "ragged.csv": (lines(f"label,{WIDE}", ["a,1", "b,2"] * 50_000), "100 times"),
    "far.xlsx": (far_cell, "50,000,000"),
    "nested.json": (lines("", ['{"a": ' * 100_000]), "32 levels"),
    "nested": (deep_folders, "32 levels"),
    "huge.png": (huge_picture, "150,000,000"),
    "packed.gz": (lambda path: path.write_bytes(gzip.compress(b"0" * 2**22) * 1000), "200 times"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    home = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(home / name)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *CASES],
        cwd=home,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert not (home / "run").exists()
    return json.loads(done.stdout)


def test_the_cap_is_enforced(answers):
    assert answers["capped"]


@pytest.mark.parametrize("name", CASES)
def test_the_refusal_names_the_limit(answers, name):
    status, message = answers[name]

    assert status == 1
    assert "limit" in message
    assert CASES[name][1] in message
