"""A prediction's time is mostly imports, so it makes none that only a fit needs."""

import subprocess
import sys

import pandas as pd

from redistill import Run
from tests.inputs.conftest import bert, randomised, text_model, word_vectors  # noqa: F401

# Below `estimators/`, write `scipy.stats.x` after a bare `import scipy`, which loads it on demand.
SLOW = {"joblib", "lightgbm", "onnx", "sklearn", "threadpoolctl", "torch"}
SLOW |= {f"scipy.{part}" for part in ("linalg", "optimize", "special", "stats")}


def test_predict_imports_nothing_that_only_a_fit_needs(bert, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    texts = [f"{word} {'the ' * count}" for word in ("card", "shop") for count in range(12)]
    table = pd.DataFrame({"text": texts, "label": [text[:4] for text in texts]})
    Run.fit(table, encoder=bert()[0], out=tmp_path / "run")
    (tmp_path / "new.csv").write_text("text\nshop the late\n")

    command = [sys.executable, "-X", "importtime", "-m", "redistill", "predict", "run", "new.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert done.stdout.splitlines()[1].startswith("1,shop,")
    imported = {line.split()[-1] for line in done.stderr.splitlines() if line}
    assert "onnxruntime" in imported
    assert not {slow for slow in SLOW for name in imported if f"{name}.".startswith(f"{slow}.")}
