"""What each command makes: Markdown, and perhaps a plot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

TEACHER, STUDENT, PAPER = "#d55e00", "#0072b2", "#777777"


@dataclass(frozen=True)
class Output:
    text: str
    figure: Figure | None = None

    def save(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(self.text + "\n", encoding="utf-8")
        if self.figure is not None:
            self.figure.savefig(folder / f"{name}.png", dpi=90)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def panels(count: int, *, rows: int = 1, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.6 * count, height * rows), layout="constrained")
    return figure, list(figure.subplots(rows, count, squeeze=False).flat)
