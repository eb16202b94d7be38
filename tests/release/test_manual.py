"""The README and the manual: their examples run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from redistill.cli import main
from redistill.inputs import TEXT
from redistill.inputs.ngrams import NgramEncoder

MARKDOWN = MarkdownIt().enable("table")
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [token for token in tokens(page) if token.type == "fence" and token.info in languages]


def links(page):
    rendered = MARKDOWN.render(page.read_text(encoding="utf-8"))
    return re.findall(r'<(?:a|img) [^>]*?(?:href|src)="([^"]+)"', rendered)


def anchors(page):
    """Name each heading as GitHub does."""
    found = tokens(page)
    titles = (found[at + 1] for at, token in enumerate(found) if token.type == "heading_open")
    texts = ("".join(child.content for child in title.children) for title in titles)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def over(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=[f"{p.parent.name}/{p.stem}" if p != PAGES[0] else p.stem for p in pages]
    )


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Supply the tables that examples name, and n-grams in place of a download."""
    texts = {"card": "my card was refused", "refund": "send my money back", "login": "no sign-in"}
    rows = [(f"{text} on day {day}", topic) for day in range(12) for topic, text in texts.items()]
    tickets = pd.DataFrame(rows, columns=["text", "topic"])
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    labelled = tickets.rename(columns={"topic": "label"})
    labelled[:30].to_csv(tmp_path / "train.csv", index=False)
    labelled[30:].to_csv(tmp_path / "test.csv", index=False)
    tickets[["text"]].to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TEXT, "fit_encoder", lambda columns, _: NgramEncoder.fit(columns))


@over([page for page in PAGES if blocks(page, "python")])
@pytest.mark.usefixtures("readers_folder")
def test_python_examples_run_in_order(page):
    namespace = {"__name__": "example"}
    for block in blocks(page, "python"):
        lines_above = "\n" * (block.map[0] + 1)
        exec(compile(lines_above + block.content, page, "exec"), namespace)


@over([page for page in PAGES if blocks(page, "sh", "bash")])
def test_commands_in_examples_are_well_formed(page):
    script = "".join(block.content for block in blocks(page, "sh", "bash")).replace("\\\n", " ")
    for line in re.findall(r"^redistill \w.*", script, re.MULTILINE):
        _, name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
        command = main.get_command(click.Context(main), name)
        assert command is not None, line
        command.make_context(name, arguments)


@over([*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("reproductions/*/README.md"))])
def test_links_lead_to_a_file_and_a_heading(page):
    def is_broken(link):
        target = page.parent / unquote(link.path) if link.path else page
        has_heading = link.fragment and target.suffix == ".md"
        return not target.exists() or (
            has_heading and unquote(link.fragment) not in anchors(target)
        )

    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if is_broken(link)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {ROOT / urlsplit(link).path for link in links(PAGES[0])} == set()
