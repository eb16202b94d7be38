import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from redistill.errors import InputError
from redistill.runs.folder import reading, replacing, require_free


def fill(folder, mark):
    (folder / "model").mkdir()
    (folder / "model" / f"{mark}.json").write_text(mark)
    (folder / "labels.csv").write_text(mark)
    manifest = {"product": "redistill", "format": 1, "mark": mark}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def write(out, mark):
    with replacing(out) as staging:
        fill(staging, mark)


def marks(out):
    """Return which runs the folder's files come from, as a reader finds them."""
    with reading(out):
        return {
            json.loads((out / "manifest.json").read_text())["mark"],
            (out / "labels.csv").read_text(),
            *(path.stem for path in (out / "model").iterdir()),
        }


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "run", "old")
    return tmp_path / "run"


def test_a_new_run_replaces_the_old_and_keeps_every_other_file(out):
    with (out / "decisions.jsonl").open("a") as decisions:
        decisions.write("before\n")
        decisions.flush()
        write(out, "new")
        decisions.write("after\n")

    assert marks(out) == {"new"}
    assert (out / "decisions.jsonl").read_text() == "before\nafter\n"


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_the_old_run(out, fault):
    def fail():
        with replacing(out) as staging:
            fill(staging, "new")
            raise fault

    with pytest.raises(type(fault)):
        fail()

    assert marks(out) == {"old"}
    assert not (out / ".staging").exists()


KILLED_AT_A_RENAME = """
import os, sys
from pathlib import Path
from runpy import run_path

write = run_path(sys.argv[1])["write"]
for step in range(7):
    out = Path(sys.argv[2], str(step))
    write(out, "old")
    if os.fork() == 0:
        renames = iter(range(step))
        sys.addaudithook(lambda e, _: e == "os.rename" and next(renames, -1) < 0 and os._exit(9))
        write(out, "new")
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, __file__, tmp_path], check=True)

    assert (tmp_path / "3" / ".ready").exists()
    assert [marks(tmp_path / str(step)) for step in range(7)] == [{"old"}] + [{"new"}] * 6
    write(tmp_path / "0", "next")
    assert marks(tmp_path / "0") == {"next"}


def test_runs_at_once_never_mix(out):
    def write_often(mark):
        for _ in range(5):
            write(out, mark)

    writers = [threading.Thread(target=write_often, args=(mark,)) for mark in "abc"]
    for writer in writers:
        writer.start()
    seen = [marks(out) for _ in range(30)]
    for writer in writers:
        writer.join()

    assert all(len(found) == 1 for found in seen)
    assert marks(out) < set("abc")


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_not_a_run_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')

    with pytest.raises(InputError, match="not a run folder"):
        write(tmp_path, "new")

    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("place", ["notes.txt", "notes.txt/run"])
def test_a_file_in_the_way_is_named(tmp_path, place):
    (tmp_path / "notes.txt").touch()

    with pytest.raises(InputError, match=r"notes\.txt is a file"):
        require_free(tmp_path / place)


def test_a_run_of_a_later_format_is_not_overwritten(out):
    (out / "manifest.json").write_text('{"product": "redistill", "format": 4}')

    with pytest.raises(InputError, match="Upgrade"):
        write(out, "new")


def test_the_working_folder_can_be_the_run(out, monkeypatch):
    monkeypatch.chdir(out)

    write(Path(), "new")

    assert marks(Path()) == {"new"}
