"""People's own data: every form, saved in every way, gives the same stories or a clear message."""

import gzip
import json
import sys
import textwrap
from types import SimpleNamespace

import pytest
from helpers import TINY, write_rows, write_stories
from hypothesis import given, settings
from hypothesis import strategies as st
from saving import FORMS, csv_text, renamed, story_text, table, tf_record, workbook, written

import pgtutor
from pgtutor import UserError, resources
from pgtutor.corpora import SPLITS, Newswire, encodings, open_corpus
from pgtutor.corpora.cache import build_vocabulary, encode_split
from pgtutor.corpora.splitting import SeededSplits
from pgtutor.text import END, article_tokens, sentences_of
from pgtutor_cli import main

ROWS = [
    {
        "id": name,
        "article": resources.sample_article(name),
        "highlights": resources.sample_reference(name),
    }
    for name in resources.sample_names()[:4]
]
ROWS[1]["article"] = '"Café owners won\'t pay £5," she said. ' + ROWS[1]["article"]
FERRY = resources.sample_article("ferry-rescue")


def read(path, split="test", **columns):
    stories = open_corpus(path, **columns).stories(split)
    return [(article_tokens(s.article), sentences_of(s.summary)) for s in stories]


def tokens(rows):
    return [(article_tokens(row["article"]), sentences_of(row["highlights"])) for row in rows]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_stories(tmp_path, form):
    assert sorted(read(FORMS[form](tmp_path, ROWS))) == sorted(tokens(ROWS))


def each_text(change):
    return [row | {key: change(row[key]) for key in ("article", "highlights")} for row in ROWS]


def wrapped(text):
    return "\n".join(textwrap.fill(line, 60, break_on_hyphens=False) for line in text.split("\n"))


RESAVED = {
    "marked utf-8": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "unmarked utf-16": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\r\n", "\n").replace("\n", "\r"),
    "blank ends": lambda text: f"\n\n{text}\n\n",
}


@pytest.mark.parametrize("way", RESAVED)
def test_any_encoding_and_line_end(tmp_path, way):
    texts = {
        "a.csv": csv_text(ROWS),
        "a.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
        "a.story": story_text(ROWS[1]),
    }
    for name, text in texts.items():
        expected = tokens(ROWS[1:2] if name == "a.story" else ROWS)
        assert read(written(tmp_path / name, RESAVED[way](text))) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file(tmp_path, warnings, encoding):
    rows = [
        {"article": "word " * 100_000, "highlights": "a"},
        {"article": "café", "highlights": "b"},
    ]
    assert read(written(tmp_path / "a.csv", csv_text(rows).encode(encoding))) == tokens(rows)
    assert ("Windows-1252" in warnings()) == (encoding == "cp1252")


def test_a_file_is_read_on_colab_while_its_older_chardet_is_loaded(monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", SimpleNamespace(__version__="5.2.0"))
    assert encodings.decode("A café in Málaga".encode(), "a.txt") == "A café in Málaga"


def test_a_file_of_mixed_encodings_is_never_read_in_silence(tmp_path, warnings, monkeypatch):
    mixed = b"article,summary\ncaf\xc3\xa9,b\n" + b"one,two\n" * 20 + b"caf\xe9,b\n"
    read(written(tmp_path / "a.csv", mixed))
    assert "a.csv is not UTF-8" in warnings()
    monkeypatch.setattr(encodings, "SAMPLE_BYTES", 100)
    with pytest.raises(UserError, match="a.csv is not UTF-8 text"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (csv_text(ROWS, delimiter=";"), ""),
        ("sep=;\n" + csv_text(ROWS, delimiter=";"), "skipped 1 rows above"),
        ('Our "best stories, 2026,,\n,,\n' + csv_text(ROWS) + ",,\n\n", "skipped 2 rows above"),
        (csv_text(ROWS[:2]) + "\ufeff" + csv_text(ROWS[2:]), "1 repeats of the header"),
        (csv_text([row | {"": ""} for row in ROWS]), ""),
        (csv_text(each_text(lambda text: text.replace("'", "’").replace(" ", "\u00a0"))), ""),
        (csv_text(each_text(wrapped)), ""),
    ],
    ids=["semicolons", "sep", "title", "joined", "empty column", "typography", "wrapped"],
)
def test_a_csv_as_it_is_really_saved(tmp_path, warnings, text, said):
    assert read(written(tmp_path / "a.csv", text)) == tokens(ROWS)
    assert said in warnings() if said else not warnings()


def test_a_very_long_cell_and_named_columns(tmp_path):
    rows = [ROWS[0] | {"article": "word " * 100_000}]
    path = written(tmp_path / "a.csv", csv_text(renamed(rows, "Body", "Teaser")))
    assert read(path, article_column="body", summary_column="TEASER") == tokens(rows)
    with pytest.raises(UserError, match="no column named article.*'Body'.*--article-column"):
        read(path)


RECORD = tf_record(article="a b", abstract="<s> a </s>")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,article,summary\na,b,c", "row 2 has both 'text' and 'article'"),
        ("a.csv", "article,summary,summary\na,b,c", "two columns are named 'summary'"),
        ("a.csv", "article,summary\nline one\nline two,b", "row 2 has 1 cells"),
        ("a.csv", "article,summary\na,#NAME?", "row 2.*formula"),
        ("a.csv", "\n", "is empty"),
        ("a.csv", b"PK\x03\x04\0\0", "not a text file"),
        ("a.csv.gz", gzip.compress(csv_text(ROWS).encode())[:-99], "cut short"),
        ("a.json", '[\n{"article": "a",\n}]', "line [23] is not valid JSON"),
        ("a.jsonl", '{"article": "a", "article": "b"}', "same key twice"),
        ("a.xlsx", "not a workbook", "not a readable workbook"),
        ("a.story", "An article, cut off", "not a whole story"),
        ("a.story", "An article.\n\n@highlight\n\n", "not a whole story"),
        ("a.story", b"An article\0\0\0", "not a text file"),
        ("a.story", "x" * 1_000_001, "1 MB"),
        ("a.tgz", "not an archive", "not a readable archive"),
        ("a.bin", RECORD + RECORD[:-1], "record 2.*ends within"),
        ("a.bin", b"\xff" * 8, "record 1.*claims a length"),
        ("a.bin", RECORD[:8] + b"\xff" * len(RECORD), "record 1.*damaged"),
        ("a.src", "one\n", "no file of summaries"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_broken_or_ambiguous_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(written(tmp_path / name, content))


def test_what_is_ambiguous_among_files_or_sheets(tmp_path):
    written(tmp_path / "a.source", "one\ntwo\n")
    with pytest.raises(UserError, match="a.source has a line 2, but .*a.target ends"):
        read(written(tmp_path / "a.target", "one\n"))
    with pytest.raises(UserError, match=r"several sheets \(one, two\)"):
        read(workbook(tmp_path / "a.xlsx", one=table(ROWS), two=table(ROWS)))
    for version in "12":
        written(tmp_path / "hub" / version / "test.csv", csv_text(ROWS))
    with pytest.raises(UserError, match="may be the same data"):
        read(tmp_path / "hub")


def test_splits_by_folder_and_files_that_are_left_out(tmp_path, warnings):
    written(tmp_path / "Train" / "test-match.story", story_text(ROWS[0]))
    written(tmp_path / "dev" / "part.csv", csv_text(ROWS[1:]))
    written(tmp_path / "notes.csv", "a,b")
    assert read(tmp_path, "train") + read(tmp_path, "validation") == tokens(ROWS)
    assert "Ignoring 1 files" in warnings()


# A file in which control characters are common is refused as not being text.
characters = st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\t\n\x85")
texts = st.text(characters, max_size=40).map("x{}x".format)
one_line = texts.map(lambda text: " ".join(text.split()).replace("<", "").replace("@", ""))
pairs = st.lists(
    st.fixed_dictionaries({"article": texts, "summary": one_line}), min_size=1, max_size=4
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@settings(max_examples=60)
@given(pairs, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_whatever_is_written_is_read_back(scratch, rows, delimiter, encoding):
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    files = {
        "a.csv": csv_text(rows, delimiter=delimiter).encode(encoding),
        "a.jsonl": lines.encode(encoding),
        "a.bin": b"".join(tf_record(**row) for row in rows),
    }
    for name, content in files.items():
        found = open_corpus(written(scratch / name, content)).stories("test")
        assert [{"article": s.article, "summary": s.summary} for s in found] == rows


@settings(max_examples=60)
@given(one_line, st.lists(one_line, min_size=1, max_size=3))
def test_stories_and_parallel_lines_are_read_back(scratch, article, highlights):
    row = {"article": article, "highlights": "\n".join(f"X{line}" for line in highlights)}
    written(scratch / "a.src", article)
    written(scratch / "a.tgt", " ".join(f"<t> X{line} </t>" for line in highlights))
    for path in (written(scratch / "a.story", story_text(row)), scratch / "a.src"):
        (story,) = open_corpus(path).stories("test")
        assert [story.article, story.summary] == list(row.values())


WHOLE = {
    "b.bin": RECORD * 3,
    "b.story": b"One.\n\n@highlight\n\nTwo",
    "b.csv": b'article,summary\n"a,b",c\n',
    "b.json": b'[{"article": "a", "summary": ["b"]}]',
}


@settings(max_examples=400)
@given(st.sampled_from(list(WHOLE)), st.integers(0, 99), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(scratch, name, start, lost, noise):
    whole = WHOLE[name]
    start %= len(whole)
    path = written(scratch / name, whole[:start] + noise + whole[start + lost :])
    try:
        assert len(read(path)) <= 3
    except UserError as error:
        assert name in str(error)


def test_a_hub_data_set_by_name(monkeypatch, tmp_path):
    import datasets

    datasets.Dataset.from_list(renamed(ROWS, "dialogue", "summary")).save_to_disk(tmp_path)
    asked, rows = [], datasets.load_from_disk(tmp_path)
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *names, **_: asked.append(names) or {"dev": rows}
    )
    assert read("someone/talks:en", "validation", article_column="dialogue") == tokens(ROWS)
    assert asked == [("someone/talks", "en")]
    with pytest.raises(UserError, match="no test split, only validation"):
        read("someone/talks")
    with pytest.raises(UserError, match="There is no data at"):
        read("someone/typo.csv")


def test_seeded_splits_share_nothing_and_ignore_the_order(tmp_path):
    stories = list(Newswire(100, 1).stories("train"))
    parts = []
    for name, order in (("a", stories + stories[:50]), ("b", stories[::-1])):
        corpus = SeededSplits(open_corpus(write_stories(tmp_path / f"{name}.jsonl", order)))
        parts.append([set(corpus.stories(split)) for split in SPLITS])
    assert parts[0] == parts[1] and list(map(len, parts[0])) == [90, 5, 5]
    assert set.union(*parts[0]) == set(stories)


def test_training_on_data_without_splits_holds_out_its_test(tmp_path, warnings):
    path = write_stories(tmp_path / "all.jsonl", Newswire(60, 1).stories("train"))
    model = pgtutor.train(tmp_path / "run", path, preset="toy", **TINY)
    assert "has no splits" in warnings()
    assert (
        pgtutor.evaluate(path, model)["n"]
        == pgtutor.evaluate(path, "lead3", seeded_splits=True)["n"]
        == 3
    )
    assert pgtutor.evaluate(path, "lead3")["n"] == 60


def test_fine_tuning_a_shipped_model_is_one_command(tmp_path):
    path = written(tmp_path / "mine.csv", csv_text(renamed(ROWS, "Body", "summary")))
    line = "train --init coverage --article-column body --steps 2 --set new_words=0"
    assert main([*line.split(), "--data", str(path), "--out", str(tmp_path / "run")]) == 0
    tuned, shipped = pgtutor.load(tmp_path / "run"), pgtutor.load("coverage")
    assert tuned.vocabulary == shipped.vocabulary and not tuned.model.v.equal(shipped.model.v)


@pytest.mark.parametrize(
    ("article", "said"),
    [
        ("Паром загорелся ночью у берега, и рыбаки спасли всех. " * 2, "Latin alphabet"),
        ("Gestern retteten Fischer alle Fahrgäste einer brennenden Fähre. " * 9, "does not know"),
        ("1 + 2 = 3. " * 20, "fewer than 15 words"),
    ],
    ids=["script", "language", "short"],
)
def test_text_that_does_not_suit_is_named(tmp_path, warnings, article, said):
    model = pgtutor.load()
    model.summarize(FERRY)
    assert not warnings()
    path = write_rows(tmp_path / "a.jsonl", [ROWS[0], {"article": article, "summary": article}])
    if "Latin" in said:
        with pytest.raises(UserError, match=said):
            pgtutor.evaluate(path, "lead3")
        with pytest.raises(UserError, match=said):
            model.summarize(article)
        assert main(["summarize", str(path)]) == 0 and "Not summarised" in warnings()
    else:
        model.summarize(article, max_length=5)
        assert said in warnings()
        assert said in repr(pgtutor.evaluate(path, model, max_length=5))
        assert "warnings" not in pgtutor.evaluate(path, "lead3").report


def test_words_like_our_special_tokens_are_just_words(tmp_path):
    row = {"article": "Tags: <s> </s> <pad> <unk> UNK.", "summary": "<s> opens and </s> closes it"}
    corpus = open_corpus(write_rows(tmp_path / "a.jsonl", [row]))
    (example,) = encode_split(corpus, "train", build_vocabulary(corpus, 99), 99, 99).take([0])
    assert min(*example.source, *example.target[:-1]) > END and len(example.target) == 13


def test_summarize_takes_many_files_and_tables(tmp_path, capsys):
    def summaries(*files):
        assert main(["summarize", *map(str, files), "--max-length", "12", "--json"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    texts = [written(tmp_path / "texts" / f"{row['id']}.txt", row["article"]) for row in ROWS[:2]]
    alone = [summaries(text)[0]["summary"] for text in texts]
    rows = [{"Text": row["article"], "id": row["id"]} for row in ROWS[:2]] + [
        {"Text": "", "id": "none"}
    ]
    found = summaries(written(tmp_path / "a.csv", csv_text(rows)))
    assert [(row["id"], row["summary"]) for row in found] == [
        *zip([r["id"] for r in rows], [*alone, ""], strict=True)
    ]
    for given_as in (texts, [tmp_path / "texts"], [*texts, "--html", tmp_path / "all.html"]):
        assert [row["summary"] for row in summaries(*given_as)] == alone
    assert (tmp_path / "all.html").read_text(encoding="utf-8").count("<h2>") == 2

    resaved = written(
        tmp_path / "b.txt", wrapped(ROWS[1]["article"]).replace("\n", "\r\n").encode("cp1252")
    )
    assert summaries(resaved)[0]["summary"] == alone[1]


def test_predictions_as_a_summary_a_line(tmp_path):
    data = write_rows(tmp_path / "test.jsonl", ROWS)
    lines = [" ".join(row["highlights"].split()) for row in ROWS]
    path = written(tmp_path / "out.txt", "\r\n".join(["", *lines[1:], "", ""]).encode("utf-16"))
    assert pgtutor.evaluate(data, predictions=path)["rougeLsum"] == pytest.approx(75)
    with pytest.raises(UserError, match="3 summaries but the split has 4"):
        pgtutor.evaluate(data, predictions=written(path, "\n".join(lines[1:])))


def test_real_files_in_each_form(real_data):
    if not (samples := real_data.parent / "formats").is_dir():
        pytest.skip("needs the folder `formats` beside PGTUTOR_CNNDM")
    places = [*samples.glob("stories_*/*"), samples / "stories_raw", *samples.glob("[bcjp]*/*")]
    scores = {place.name: pgtutor.evaluate(place, "lead3") for place in places}
    assert len(scores) >= 12 and all(each["rouge1"] > 15 for each in scores.values())
    for one, other, shared in (
        ("same_stories_raw", "cnn_stories_tokenized", 4),
        ("kaggle.csv", "hub_export.jsonl", 10),
        ("kaggle.csv", "test.txt.src", 6),
    ):
        leads = [{row["summary"]: row["lead3"] for row in scores[n].articles} for n in (one, other)]
        both = leads[0].keys() & leads[1].keys()
        assert len(both) >= shared and all(leads[0][lead] == leads[1][lead] for lead in both)
