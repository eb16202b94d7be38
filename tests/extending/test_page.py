"""The manual's page on extending shows the toys that are tested here."""

import re
from pathlib import Path

HERE = Path(__file__).parent


def test_the_page_shows_each_toy_from_below_its_imports():
    page = (HERE.parents[1] / "CONTRIBUTING.md").read_text("utf-8")
    shown = re.findall(r"extending/(toy_\w+\.py)\).*?```py\n(.*?)```", page, re.DOTALL)

    assert sorted(name for name, _ in shown) == sorted(p.name for p in HERE.glob("toy_*.py"))
    for name, code in shown:
        assert re.split(r"import .*\n+", (HERE / name).read_text("utf-8"))[-1] == code
