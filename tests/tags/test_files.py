"""Reading each format, and writing it back with only the tags changed."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from redistill import InputError
from redistill.runs.reading import read_training
from redistill.tables.copies import write_copy
from redistill.tables.edits import Edits
from redistill.tables.formats import read_table

LABELS = ["Li/B-PER left New/B-LOC York/I-LOC .", "Oslo/B-LOC Lima/B-LOC", "No one ."]
NEW = "Li/B-LOC left New/B-LOC York ."
WORDS = [["Li", "left", "New", "York", "."], ["Oslo", "Lima"], ["No", "one", "."]]
SCHEMES = {
    "IOB2": ("B-PER O B-LOC I-LOC O", "B-LOC B-LOC", "B-LOC O B-LOC O O"),
    "IOB1": ("I-PER O I-LOC I-LOC O", "I-LOC B-LOC", "I-LOC O I-LOC O O"),
    "BIOES": ("S-PER O B-LOC E-LOC O", "S-LOC S-LOC", "S-LOC O S-LOC O O"),
    "BILOU": ("U-PER O B-LOC L-LOC O", "U-LOC U-LOC", "U-LOC O U-LOC O O"),
}
TAGS = [one.split() for one in (*SCHEMES["IOB2"][:2], "O O O")]
TEXTS = ["Li left New York.", "Oslo Lima", "No one."]
SPANS = [[(0, 2, "PER"), (8, 16, "LOC")], [(0, 4, "LOC"), (5, 9, "LOC")], []]


def copied(path, new=None, removed=()):
    label, out = read_training(path).schema.label, path.with_name(f"copy{path.suffix}")
    write_copy(read_table(path), Edits(label, {}, {0: new} if new else {}, set(removed)), out)
    return out


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("name", "line", "start", "end"),
    [
        ("a.conll", "{word} NN B-NP {tag}", "-DOCSTART- -X- -X- O\n\n", "\n"),
        ("a.txt", "{word}\t{tag}", "", "\r\n"),
        ("a.tsv", "{place}\t{word}\t{tag}", "# sent_id = 1\n", "\n"),
        ("a.bio", "{tag}  {word}", "\ufeff", "\n"),
        ("a.tsv", "{word}\t{tag}", "word\ttag\n", "\n"),
    ],
)
def test_conll_changes_only_in_its_tags(tmp_path, scheme, name, line, start, end):
    def content(first):
        lines = (
            line.format(word=word, tag=tag, place=at + 1) + "\n" + "\n" * (at == len(words) - 1)
            for words, tags in zip(WORDS, (first, SCHEMES[scheme][1], "O O O"), strict=True)
            for at, (word, tag) in enumerate(zip(words, tags.split(), strict=True))
        )
        return (start + "".join(lines)).replace("\n", end).encode()

    (path := tmp_path / name).write_bytes(content(SCHEMES[scheme][0]))
    assert read_training(path).labels.tolist() == LABELS
    assert copied(path).read_bytes() == path.read_bytes()
    assert copied(path, NEW).read_bytes() == content(SCHEMES[scheme][2])
    assert read_training(copied(path, removed=[1])).labels.tolist() == LABELS[::2]


def test_bare_types_are_read_and_written_bare(tmp_path):
    (path := tmp_path / "a.txt").write_text("Li PER\nleft O\nNew LOC\nYork LOC\n. O\n\nNo O\n")
    assert read_training(path).labels[0] == LABELS[0]
    assert copied(path, NEW).read_text() == "Li LOC\nleft O\nNew LOC\nYork O\n. O\n\nNo O\n"


def test_lists_of_tokens_in_each_kind_of_table(tmp_path):
    chunks = [["B-NP"] * len(own) for own in WORDS]
    frame = pd.DataFrame({"id": [*"abc"], "tokens": WORDS, "ner_tags": TAGS, "chunk_tags": chunks})
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, *tmp_path.glob("a.*")):
        dataset = read_training(source)
        assert (dataset.labels.tolist(), dataset.ids.tolist()) == (LABELS, [*"abc"])
        assert dataset.schema.kinds == {"tokens": "tokens"}
    frame.at[0, "ner_tags"] = SCHEMES["IOB2"][2].split()
    assert pd.read_json(copied(tmp_path / "a.jsonl", NEW), lines=True).equals(frame)
    assert (
        pd.read_parquet(copied(tmp_path / "a.parquet", NEW))
        .ner_tags.map(list)
        .equals(frame.ner_tags)
    )


def test_numbered_tags_go_by_the_names_that_parquet_declares(tmp_path):
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    table = pa.table({"tokens": WORDS, "ner_tags": [[*map(names.index, own)] for own in TAGS]})
    feature = {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "List"}
    declared = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})}
    parquet.write_table(table.replace_schema_metadata(declared), path := tmp_path / "a.parquet")
    assert read_training(path).labels.tolist() == LABELS
    assert parquet.read_table(copied(path, NEW))["ner_tags"][0].as_py() == [3, 0, 3, 0, 0]
    with pytest.raises(InputError, match="numbers with no names"):
        read_training(table.to_pandas())


def doccano(text, spans):
    return {"text": text, "label": [list(span) for span in spans], "Comments": []}


def doccano_with_relations(text, spans):
    keys = "start_offset", "end_offset", "label"
    return {
        "text": text,
        "entities": [{"id": s[0]} | dict(zip(keys, s, strict=True)) for s in spans],
    }


def prodigy(text, spans):
    starts = [text.index(word) for word in WORDS[TEXTS.index(text)]]
    ends = [at + len(word) for at, word in zip(starts, WORDS[TEXTS.index(text)], strict=True)]
    own = [
        {
            "start": a,
            "end": b,
            "token_start": starts.index(a),
            "token_end": ends.index(b),
            "label": t,
        }
        for a, b, t in spans
    ]
    tokens = [{"text": text[a:b], "start": a, "end": b} for a, b in zip(starts, ends, strict=True)]
    return {
        "text": text,
        "tokens": tokens,
        "spans": own,
        "answer": "accept",
        "_input_hash": len(text),
    }


def studio(text, spans):
    result = [
        {"value": {"start": a, "end": b, "text": text[a:b], "labels": [t]}, "type": "labels"}
        | {"from_name": "ner", "to_name": "text"}
        for a, b, t in spans
    ]
    return {"id": len(text), "data": {"text": text}, "annotations": [{"result": result}]}


def studio_min(text, spans):
    own = [{"start": a, "end": b, "text": text[a:b], "labels": [t]} for a, b, t in spans]
    return {"id": len(text), "text": text, "label": own, "annotator": 1, "annotation_id": len(text)}


@pytest.mark.parametrize("tool", [doccano, doccano_with_relations, prodigy, studio, studio_min])
def test_spans_are_written_back_as_their_tool_has_them(tmp_path, tool):
    (path := tmp_path / "a.jsonl").write_text(as_lines(map(tool, TEXTS, SPANS)))
    assert read_training(path).labels.tolist() == LABELS
    assert copied(path).read_bytes() == path.read_bytes()
    changed = [[(0, 2, "LOC"), (8, 11, "LOC")], *SPANS[1:]]
    assert copied(path, NEW).read_text() == as_lines(map(tool, TEXTS, changed))
    more = "Li left/B-PER New York ./B-LOC"
    assert read_training(copied(path, more)).labels.tolist() == [more, *LABELS[1:]]


def test_spans_that_a_change_does_not_touch_stay_as_they_were(tmp_path):
    spans = [(0, 1, "Full name"), (7, 16, "LOC"), (12, 16, "Full name")]
    (path := tmp_path / "a.jsonl").write_text(as_lines([doccano(TEXTS[0], spans)] * 2))
    dataset = read_training(path)
    assert dataset.labels[0] == "Li/B-Full_name left New/B-LOC York/I-LOC ."
    assert any("a longer one overlaps them: 2 spans" in note for note in dataset.notes)
    new = copied(path, "Li/B-Full_name left/B-Full_name New/B-LOC York/I-LOC .").read_text()
    assert json.loads(new.splitlines()[0]) == doccano(
        TEXTS[0], sorted([*spans, (3, 7, "Full name")])
    )


def test_spans_beside_a_class_are_no_tags(tmp_path):
    rows = [
        {"text": t, "entities": s, "label": c} for t, s, c in zip(TEXTS, SPANS, "aab", strict=True)
    ]
    (path := tmp_path / "a.jsonl").write_text(as_lines(rows))
    assert read_training(path).schema.task == "classification"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.conll",
            "Li B-PER\nleft O\n" * 9 + "\nLi PER\n",
            "sentence 2: the tag of 'Li' is 'PER'",
        ),
        ("a.conll", "Li B-PER\nleft O\n\nNew York B-LOC\n", "line 4 has 3 fields"),
        ("a.conll", "Li NNP\nleft VBD\n\nOslo NNP\n", "No column of it holds the tags"),
        ("a.conll", "Li O\nleft O\n\nOslo O\n", "0 types of entity"),
        (
            "a.jsonl",
            as_lines({"tokens": own, "ner_tags": TAGS[1]} for own in WORDS[1:2] * 2 + WORDS[2:]),
            "sentence 3 has 3 tokens and 2 tags",
        ),
        (
            "a.jsonl",
            as_lines([doccano("Li", [(0, 2, "A")]), doccano("Li", [(1, 5, "A")])]),
            "data row 2: the span from 1 to 5",
        ),
        (
            "a.jsonl",
            as_lines([studio_min(TEXTS[0], SPANS[0]) | {"text": "🙂" + TEXTS[0]}] * 2),
            "does not lie on its words",
        ),
        (
            "a.jsonl",
            as_lines([prodigy(TEXTS[0], SPANS[0]) | {"_view_id": "ner"}]),
            "judges one span",
        ),
        (
            "a.json",
            json.dumps({"images": [{"id": 1}], "annotations": [{"bbox": [1]}]}),
            "boxes.*COCO.*crop",
        ),
        ("a.xml", "<annotation><object><bndbox/></object></annotation>", "boxes.*Pascal VOC"),
        ("data.yaml", "train: images\nnames:\n  0: cat\n", "boxes.*YOLO"),
        (
            "a.csv",
            "path,seconds,label\na/1.wav,8,dog\nb/2.MP3,9,cat\n",
            "audio in 'path'.*--features",
        ),
        (
            "a.jsonl",
            as_lines([{"prompt": "Hi", "chosen": "Yes", "rejected": "No"}] * 2),
            "preference pairs",
        ),
    ],
)
def test_what_cannot_be_fitted_is_named(tmp_path, name, content, message):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_training(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels/train/1.txt", "0 0.5 0.5 0.25 0.1\n", "YOLO"),
        ("Annotations/1.xml", "<annotation><bndbox>", "VOC"),
        ("train/_annotations.coco.json", '{"images": [], "annotations": []}', "COCO"),
        ("dog/1.wav", "RIFF", "audio"),
    ],
)
def test_folders_of_other_tasks_are_named(tmp_path, name, content, message):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{message}.*not supported"):
        read_training(tmp_path)


@pytest.mark.parametrize("flags", [{"multi_label": "|"}, {"task": "regression"}, {"memory": "2GB"}])
def test_flags_of_other_tasks_are_refused(flags):
    with pytest.raises(InputError, match=r"Leave (it )?out"):
        read_training(pd.DataFrame({"tokens": WORDS, "ner_tags": TAGS}), **flags)
