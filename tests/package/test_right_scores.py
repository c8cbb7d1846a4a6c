"""A score is right or is not printed."""

import json
import shutil
from dataclasses import replace
from itertools import islice

import pytest
from helpers import INPUTS, TINY, write_rows, write_stories

import pgtutor
from pgtutor import UserError, resources
from pgtutor.classroom.live import NEWSWIRE
from pgtutor.corpora import Newswire, Story, open_corpus
from pgtutor.training.presets import fine_tuning_config
from pgtutor.training.run_folder import RunFolder
from pgtutor.training.shipped_rows import shipped_rows_of, story_hashes
from pgtutor_cli import main
from pgtutor_cli.arguments import build_parser

FILES = INPUTS / "scoring"
LISTED = list(map(json.loads, (FILES / "refs.jsonl").read_text().splitlines()))
ROWS = [row | {"summary": row["summary"][0]} for row in LISTED]
TWO_COLUMNS = ["--summary-column", "summary1", "--summary-column", "summary2"]


def rouge1(tmp_path, rows, predictions, **options):
    data = write_rows(tmp_path / "data.jsonl", rows)
    file = write_rows(tmp_path / "predictions.jsonl", predictions)
    return pgtutor.evaluate(data, predictions=file, **options)["rouge1"]


@pytest.mark.parametrize("command", ["evaluate", "train", "study"])
def test_every_command_asks_what_several_summaries_are(command, tmp_path, capsys):
    (data := tmp_path / "data").mkdir()
    for split in ("train", "validation", "test"):
        shutil.copy(FILES / "refs.jsonl", data / f"{split}.jsonl")
    more = ["--no-vert"] if command == "study" else []
    assert main([command, "--data", str(data), "--out", str(tmp_path / "out"), *more]) == 2
    printed = capsys.readouterr()
    assert "give --summary-list alternatives" in printed.err and not printed.out


@pytest.mark.parametrize("columns", [TWO_COLUMNS, TWO_COLUMNS[2:] + TWO_COLUMNS[:2]])
def test_every_summary_column_counts(columns, capsys):
    line = ["evaluate", "--data", str(FILES / "two_references.jsonl"), *columns, "--json"]
    line += ["--predictions", str(FILES / "two_references.pred.txt")]
    assert main([*line, "--summary-list", "alternatives"]) == 0
    assert json.loads(capsys.readouterr().out)["rouge1"] == 100
    assert main([*line, "--summary-list", "sentences"]) == 0  # 9 of the reference's 16 words
    assert json.loads(capsys.readouterr().out)["rouge1"] == pytest.approx(72)
    assert main(line) == 2 and "has 2 summaries" in capsys.readouterr().err


def test_a_numbered_summary_column_is_not_passed_over(tmp_path):
    rows = [row | {"Summary 2": "Something else."} for row in ROWS]
    with pytest.raises(UserError, match="further summary in 'summary 2'"):
        rouge1(tmp_path, rows, ROWS)
    assert rouge1(tmp_path, rows, ROWS, summary_column="summary") == 100


def test_references_in_rows_of_their_own_are_alternatives(tmp_path):
    rows = [row | {"summary": summary} for row in LISTED for summary in row["summary"]]
    predictions = [row["summary"][2] for row in LISTED for _ in range(3)]
    assert rouge1(tmp_path, rows, predictions) == 100


def test_a_row_that_is_there_twice_counts_once(tmp_path):
    predictions = [ROWS[0]["summary"], "xyz", ROWS[0]["summary"]]
    assert rouge1(tmp_path, [ROWS[0], ROWS[1], ROWS[0]], predictions) == 50


def test_a_placeholder_is_no_reference_and_an_anonymised_name_is_a_word(tmp_path):
    assert rouge1(tmp_path, [ROWS[0], ROWS[1] | {"summary": "-"}], ROWS[:2]) == 100
    rows = [{key: f"[NAME] says: {text}" for key, text in row.items()} for row in ROWS]
    assert rouge1(tmp_path, rows, rows) == 100


def test_references_that_rouge_cannot_read_are_refused(tmp_path):
    rows = [*ROWS[:2], ROWS[2] | {"summary": "Дождь затопил сорок домов."}]
    with pytest.raises(UserError, match="the first '3', a reference is mostly not in the Latin"):
        rouge1(tmp_path, rows, rows)


def test_training_refuses_swapped_columns(tmp_path):
    swapped = {"article_column": "summary", "summary_column": "article"}
    with pytest.raises(UserError, match="swapped"):
        pgtutor.train(tmp_path / "run", FILES / "training_data.csv", **swapped, **TINY)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("evaluate --data a --data b", "--data"),
        ("evaluate --data a --model x --mod y", "--model"),
        ("evaluate --data a --unk --no-unk", "--unk/--no-unk"),
        ("summarize --min-length 0 a.txt --min-length 5", "--min-length"),
        ("train --out r --no-coverage --coverage", "--coverage/--no-coverage"),
        ("grade a b --out r --student ada --student ben", "--student"),
    ],
)
def test_a_repeated_option_is_refused(line, flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(line.split())
    assert f"{flag} is given twice" in capsys.readouterr().err


def test_repeats_that_lose_nothing_are_accepted():
    line = "study --out r --only a --only b c --out r"
    options = build_parser().parse_args(line.split())
    assert (options.out, options.only) == ("r", ["a", "b", "c"])


@pytest.mark.parametrize("command", ["train", "study"])
def test_a_setting_that_is_given_twice_is_refused(command, tmp_path, capsys):
    assert main([command, "--out", str(tmp_path), "--set", "steps=8", "--set", "steps=9"]) == 2
    assert "steps is given twice" in capsys.readouterr().err


def test_fine_tuning_uses_the_values_that_are_given():
    start = RunFolder(resources.MODELS / "afternoon").read_config()
    fitted = {
        "min_length": 7,
        "max_length": 30,
        "steps": 150,
        "new_words": 9,
        "splice_penalty": 0.0,
    }
    given = {"min_length": 0, "max_length": 120, "new_words": 0, "select": 0, "splice_penalty": 2.0}
    given |= {"learning_rate": 0.0, "batch_size": 5}
    found = fine_tuning_config(start.preset, start, given, fitted).settings()
    assert given.items() <= found.items()
    assert (found["late_learning_rate"], found["late_batch_size"]) == (0.0, 5)


@pytest.mark.parametrize("name", ["split", "summary_column", "article_column"])
def test_an_empty_value_is_not_taken_for_none(name):
    with pytest.raises(UserError, match="no split ''|cannot be empty"):
        pgtutor.evaluate(FILES / "training_data.csv", "lead3", **{name: ""})


def test_training_rows_are_scored_only_on_request(tmp_path):
    data = FILES / "training_data.csv"
    model = pgtutor.train(tmp_path / "run", data, preset="toy", **TINY)
    held_out = pgtutor.evaluate(data, model)
    assert held_out.scope.startswith("1 held-out articles of training_data.csv, without the 2")
    (story,) = (s for s in open_corpus(data).stories("train") if s.id == held_out.articles[0]["id"])
    assert model.folder.read_rows().split_of(story) == "validation"
    assert pgtutor.compare(pgtutor.evaluate(data, "lead3"), held_out).n == 1
    for request in ({"include_training_rows": True}, {"split": "train"}):
        assert "trained on 2 of these 3" in pgtutor.evaluate(data, model, **request).scope


def test_validation_leaves_out_training_rows(tmp_path, warnings):
    write_rows(tmp_path / "train.jsonl", ROWS[:2])
    write_rows(tmp_path / "validation.jsonl", ROWS[:2])
    with pytest.raises(UserError, match="Every validation row"):
        pgtutor.train(tmp_path / "a", tmp_path, preset="toy", **TINY)
    histories = []
    for name, rows in (("b", ROWS[1:]), ("c", ROWS[2:])):
        write_rows(tmp_path / "validation.jsonl", rows)
        histories.append(pgtutor.train(tmp_path / name, tmp_path, preset="toy", **TINY).history)
    assert histories[0][-1]["validation"] == histories[1][-1]["validation"]


def test_a_shipped_model_and_its_descendants_know_its_rows(tmp_path):
    old, new = list(islice(NEWSWIRE.stories("train"), 5)), list(islice(NEWSWIRE.stories("test"), 2))
    child = pgtutor.train(tmp_path / "a", Newswire(9, 2, seed=5), init="newswire-base", steps=1)
    child.export(tmp_path / "export")
    grandchild = pgtutor.train(
        tmp_path / "b", INPUTS / "pairs.csv", init=tmp_path / "export", steps=1
    )
    for model in ("newswire-base", child, grandchild):
        with pytest.raises(UserError, match="trained on all 5"):
            pgtutor.evaluate(write_stories(tmp_path / "old.jsonl", old), model)
        mixed = pgtutor.evaluate(
            write_stories(tmp_path / "mixed.jsonl", old + new), model, sample=2
        )
        assert [row["id"] for row in mixed.articles] == ["test-0", "test-1"]


@pytest.mark.parametrize("name", resources.shipped_models())
def test_every_shipped_model_has_a_record(name):
    folder = RunFolder(resources.MODELS / name)
    (rows,) = shipped_rows_of(folder.read_vocabulary(), "other data")
    assert rows.fingerprint == folder.read_config().data["fingerprint"]
    assert not folder.rows_file.exists()


def test_a_cut_and_tokenized_story_hashes_as_the_whole_raw_one():
    body = " ".join(row["article"] for row in ROWS)
    raw = Story("1", f'(CNN) -- "It isn’t £5," said Zoë. {body}', body[:99])
    tokenized = f"-lrb- cnn -rrb- -- `` it is n't # 5 , '' said zoë . {body.lower()[:700]}"
    assert story_hashes(raw) == story_hashes(replace(raw, article=tokenized))
    assert len(story_hashes(raw)) == 2 and not story_hashes(Story("2", "Short.", "Yes."))


def test_the_default_model_knows_real_training_rows(real_data, tmp_path):
    stories = islice(open_corpus(real_data).stories("train"), 40)
    longer = [replace(story, article=f"{story.article} and so on.") for story in stories]
    with pytest.raises(UserError, match="trained on all 40"):
        pgtutor.evaluate(write_stories(tmp_path / "rows.jsonl", longer))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([1, 2, 3], [1.0, "2", "3.0"]),
        ([1.0, "2.00", 3.0], [1, 2, " 3"]),
        (["1", "1.0", "01"], ["1", "1.0", "01"]),
        (["1.1", "1.10", 2**60 + 1], ["1.1", "1.10", str(2**60 + 1)]),
    ],
)
def test_ids_match_however_a_number_is_written(tmp_path, ours, theirs):
    rows = [row | {"id": name} for row, name in zip(ROWS, ours, strict=True)]
    predictions = [row | {"ID": name} for row, name in zip(ROWS, theirs, strict=True)]
    assert rouge1(tmp_path, rows, predictions[::-1]) == 100


@pytest.mark.parametrize("other", ["01", 1.5, 10, True])
def test_ids_that_differ_do_not_match(tmp_path, other):
    with pytest.raises(UserError, match="is not in the split"):
        rouge1(tmp_path, ROWS[:1], [ROWS[0] | {"id": other}])


def test_predictions_in_another_order_are_noticed_by_a_shared_column(tmp_path):
    rows = [row | {"paper": f"p{number}"} for number, row in enumerate(ROWS)]
    assert rouge1(tmp_path, rows, rows) == 100
    with pytest.raises(UserError, match="By their 'paper'.*another order"):
        rouge1(tmp_path, rows, rows[::-1])


def test_evaluations_with_other_references_are_not_compared(tmp_path):
    """Lead-3 gets 0 against both references, so its scores cannot tell them apart."""
    first, second = (
        pgtutor.evaluate(write_rows(tmp_path / "a.jsonl", [ROWS[0] | {"summary": text}]), "lead3")
        for text in ("Xyz abc.", "Uvw def.")
    )
    with pytest.raises(UserError, match="references differ"):
        pgtutor.compare(first, second)


@pytest.mark.parametrize("name", ["evaluation.json", "articles.jsonl"])
@pytest.mark.parametrize("content", [b"my notes", b'{"id": 1, "summary": "Mine."}\n', b"[]"])
def test_out_replaces_only_an_earlier_evaluation(tmp_path, name, content):
    for _ in range(2):
        evaluation = pgtutor.evaluate(FILES / "training_data.csv", "lead3", out=tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match="no record of writing it"):
        pgtutor.evaluate(FILES / "training_data.csv", "lead3", out=tmp_path)
    with pytest.raises(UserError, match="no record of writing it"):
        evaluation.save(tmp_path)
    assert (tmp_path / name).read_bytes() == content
