"""The README and the manual: their examples run, and their links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from redistill.cli import main
from redistill.inputs import TEXT, images, words
from redistill.inputs.ngrams import NgramEncoder
from tests.inputs.conftest import randomised  # noqa: F401
from tests.inputs.test_images import SIZES, SQUARE
from tests.labelling.conftest import stand_in  # noqa: F401
from tests.release import commands_page
from tests.tags.corpus import as_conll, save_encoder, sentences

MARKDOWN = MarkdownIt().enable("table")
ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("reproductions/*/usage.md")),
]
PAGES.remove(ROOT / "docs/index.md")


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
def readers_folder(tmp_path, monkeypatch, picture):
    """Supply the files that the guides name, and small stand-ins for the downloads."""
    texts = {"card": "my card was refused", "refund": "send my money back", "login": "no sign-in"}
    rows = [(f"{text} on day {day}", topic) for day in range(40) for topic, text in texts.items()]
    tickets = pd.DataFrame(rows, columns=["text", "label"]).rename_axis("id").reset_index()
    loans = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["size", "price"])
    votes = [tickets[["id", "label"]].assign(annotator=name) for name in "abc"]
    tables = {
        "tickets": tickets,
        "batch": tickets[:30].assign(text=tickets.text + "!"),
        "texts": tickets[["id", "text"]],
        "new": tickets[["text"]],
        "checks": tickets[["id", "label"]][:60].assign(sampled="yes"),
        "votes": pd.concat(votes),
        "classes": pd.DataFrame(texts.items(), columns=["class", "description"]),
        "loans": loans.assign(grade=np.where(loans["size"] > 0, "high", "low")),
    }
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    Path("shards").mkdir()
    tickets.to_parquet("shards/0.parquet")
    Path("new.txt").write_text("Li left New York .\n")
    for name, seed in (("train", 0), ("test", 1)):
        Path(f"{name}.conll").write_text(as_conll(*sentences(60, seed)[:2]))
    for row in range(24):
        picture(f"photos/{'ab'[row % 2]}/{row}.png")
    monkeypatch.setattr(TEXT, "fit_encoder", lambda columns, _: NgramEncoder.fit(columns))


@pytest.fixture
def small_encoders(tmp_path_factory, monkeypatch, randomised):  # noqa: F811
    save_encoder(of_words := tmp_path_factory.mktemp("words"))
    of_pictures = tmp_path_factory.mktemp("pictures")
    randomised("ViTModel", **SIZES).save_pretrained(of_pictures)
    (of_pictures / "preprocessor_config.json").write_text(json.dumps(SQUARE))
    monkeypatch.setattr(words, "DEFAULT_MODEL", str(of_words))
    monkeypatch.setattr(images, "DEFAULT_IMAGE_MODEL", str(of_pictures))


def follow(line, endpoint):
    """A command that would serve until it is stopped is only parsed."""
    _, name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
    if name == "serve" or (name == "review" and "--queue" not in arguments):
        main.get_command(click.Context(main), name).make_context(name, arguments)
        return
    arguments = [endpoint if one.startswith("http:") else one for one in arguments]
    done = CliRunner().invoke(main, [name, *arguments])
    assert done.exit_code == 0, f"{line}\n{done.output}"
    if "--queue" in arguments:  # The reader fills it in.
        queue = pd.read_csv(path := arguments[arguments.index("--queue") + 1])
        queue.assign(label=queue.given).to_csv(path, index=False)


@over([page for page in PAGES if blocks(page, "python", "sh")])
@pytest.mark.usefixtures("readers_folder", "small_encoders")
def test_examples_run_in_order(page, stand_in):  # noqa: F811
    server = stand_in(lambda sent: {"m": "card", "s": "refund", "n": "login"}[sent["text"][0]])
    namespace = {"__name__": "example"}
    for block in blocks(page, "python", "sh"):
        if block.info == "python":
            lines_above = "\n" * (block.map[0] + 1)
            exec(compile(lines_above + block.content, page, "exec"), namespace)
        for line in re.findall(r"^redistill .*", block.content, re.MULTILINE) * (
            block.info == "sh"
        ):
            follow(line, f"http://127.0.0.1:{server.server_port}/v1")


def test_the_page_of_commands_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8") == commands_page.page()


def test_the_site_builds_with_no_warning_and_can_be_searched(tmp_path):
    build = [sys.executable, "-m", "sphinx", "-Wq", "-c", "docs", ".", tmp_path]

    subprocess.run(build, cwd=ROOT, check=True)

    assert '"codebook"' in (tmp_path / "searchindex.js").read_text(encoding="utf-8")


@over([*PAGES, *sorted(ROOT.glob("C*.md")), *sorted(ROOT.glob("reproductions/*/README.md"))])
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
