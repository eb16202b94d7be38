import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.ordinary.classes import clouds
from redistill import noise
from redistill.cli import main


@pytest.fixture(scope="session")
def labelled():
    def table(rows, flipped, seed=0):
        """Return a table with ids, and its true labels by id."""
        rng = np.random.default_rng(seed)
        x, true = clouds(3, 4, columns=4)(rng, rows)
        x = x.assign(id=[f"s{seed}-{row}" for row in range(rows)])
        given = noise.flip_random(true, flipped, random_state=rng)
        return x.assign(label=given), x.assign(label=true).set_index("id").label

    return table


@pytest.fixture
def redistill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
