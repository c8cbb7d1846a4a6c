"""Fine-tuning with no tuning flags, and what a run remembers of its rows."""

import csv
import json
import shutil
import unicodedata
from statistics import fmean

import pytest
import torch
from helpers import INPUTS, TINY, write_rows

import pgtutor
from pgtutor import UserError
from pgtutor.corpora import Newswire
from pgtutor.corpora.corpus import content_hash
from pgtutor.training import loop

PAIRS = INPUTS / "pairs.csv"
with PAIRS.open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file))


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    return pgtutor.train(tmp_path_factory.mktemp("mine"), PAIRS, init="coverage")


@pytest.fixture
def tune(tmp_path, finished_run):
    def tune(name="run", data=PAIRS, **settings):
        return pgtutor.train(tmp_path / name, data, **{"init": finished_run} | settings)

    return tune


def summaries(evaluation):
    return sorted(row["summary"] for row in evaluation.articles)


def test_lengths_and_words_follow_the_data(mine):
    evaluation = pgtutor.evaluate(PAIRS, mine)
    assert evaluation["n"] == 2 and evaluation["rouge1"] > 70 and evaluation["length"] < 12
    assert (
        "warnings" not in evaluation.report
        and "infested" not in pgtutor.load("coverage").vocabulary
    )
    assert "infested by" in mine.summarize((INPUTS / "story.txt").read_text()).text


def test_the_same_rows_are_held_out_however_the_data_is_saved_or_read(mine, tmp_path):
    expected = summaries(pgtutor.evaluate(PAIRS, mine))
    respaced = [
        {"Body": row["article"].replace(". ", ".  "), "summary": row["summary"]} for row in ROWS
    ]
    other = write_rows(tmp_path / "test-copy.jsonl", respaced[::-1])
    mine.export(tmp_path / "export")
    for data, model, options in (
        (INPUTS / "pairs_resaved.csv", mine, {}),
        (PAIRS, mine, {"article_column": "article"}),
        (other, mine, {"article_column": "body"}),
        (PAIRS, tmp_path / "export", {}),
    ):
        assert summaries(pgtutor.evaluate(data, model, **options)) == expected
    lead = pgtutor.evaluate(INPUTS / "pairs_resaved.csv", "lead3", seeded_splits=True)
    assert pgtutor.compare(lead, pgtutor.evaluate(PAIRS, mine)).n == 2


def test_new_rows_join_the_test_split_and_push_no_training_row_into_it(mine, tmp_path):
    new = [row | {"article": f"Note {n}. {row['article']}"} for n, row in enumerate(ROWS[:30])]
    evaluation = pgtutor.evaluate(write_rows(tmp_path / "more.jsonl", ROWS + new), mine)
    assert evaluation["n"] == 32 and "warnings" not in evaluation.report


def test_scoring_training_rows_takes_a_request(mine, tmp_path):
    assert "trained on 36 of these 36" in repr(pgtutor.evaluate(PAIRS, mine, split="train"))
    write_rows(tmp_path / "test.jsonl", ROWS)
    assert pgtutor.evaluate(tmp_path, mine)["n"] == 4
    everything = pgtutor.evaluate(tmp_path, mine, include_training_rows=True)
    assert "trained on 36 of these 40" in repr(everything)


def test_a_model_remembers_the_rows_of_the_one_it_started_from(tune, small_data):
    evaluation = pgtutor.evaluate(small_data, tune(steps=1), split="train", sample=7)
    assert "trained on 7 of these 7" in repr(evaluation)


def test_a_hash_depends_on_letters_and_digits_alone():
    text = "Zoë’s café, 12 o'clock_"
    assert content_hash(text) == content_hash(
        unicodedata.normalize("NFD", " ZOË'S\ncafé 12 oclock")
    )
    assert content_hash(text) != content_hash(text.replace("12", "13"))


def test_a_run_resumes_on_a_resaved_file_and_not_on_other_rows(tune, tmp_path, capsys):
    tune(steps=2)
    tune(data=INPUTS / "pairs_resaved.csv", steps=2, summary_column="summary")
    assert "is finished" in capsys.readouterr().err
    with pytest.raises(UserError, match="data differs"):
        tune(
            data=write_rows(tmp_path / "a.jsonl", [row | {"summary": "A b."} for row in ROWS]),
            steps=2,
        )


def test_a_file_that_is_named_outright_trains_whatever_its_name(tune, tmp_path):
    data = shutil.copy(PAIRS, tmp_path / "test-cricket-news.csv")
    assert pgtutor.evaluate(data, tune(data=data, steps=1))["n"] == 2
    assert pgtutor.evaluate(data, "lead3")["n"] == 40


def test_settings_that_are_spelled_out_are_kept(tune, finished_run):
    spelled = {"steps": 3, "validate_every": 2, "min_length": 50, "vocab_size": 400}
    model = tune(**spelled)
    assert spelled.items() <= model.config.settings().items()
    assert model.vocabulary == pgtutor.load(finished_run).vocabulary


def test_the_starting_models_own_data_changes_no_default(tune, finished_run, small_data):
    again, start = tune(data=small_data, steps=1), pgtutor.load(finished_run)
    assert (again.vocabulary, again.config.decoding) == (start.vocabulary, start.config.decoding)


def test_steps_follow_the_size_of_the_data(tmp_path):
    def planned(rows):
        class Stop(Exception):
            pass

        def stop(history):
            raise Stop

        with pytest.raises(Stop):
            data = Newswire(rows, 4, most_people=3)
            pgtutor.train(tmp_path / str(rows), data, init="coverage", log_every=1, watch=stop)
        stored = json.loads((tmp_path / str(rows) / "config.json").read_bytes())["training"]
        return stored["steps"], stored["validate_every"]

    assert [planned(20), planned(1600)] == [(150, 15), (400, 40)]


@pytest.mark.parametrize("tied", [True, False])
def test_new_words_start_as_unk_and_leave_the_others_alone(tmp_path, small_data, tied):
    start = pgtutor.train(tmp_path / "a", small_data, preset="toy", tie_output=tied, **TINY)
    options = {"init": tmp_path / "a", "steps": 1, "late_learning_rate": 0.0, "new_words": 5}
    grown, known = pgtutor.train(tmp_path / "b", PAIRS, **options), len(start.vocabulary)
    assert (
        grown.vocabulary.words[:known] == start.vocabulary.words
        and len(grown.vocabulary) == known + 5
    )
    old, new = start.model, grown.model
    assert torch.equal(new.output_weight[:known], old.output_weight)
    assert torch.equal(new.embedding.weight[known:], old.embedding.weight[[1] * 5])
    torch.testing.assert_close(new.output_bias[known:].logsumexp(0), old.output_bias[1])
    with pytest.raises(UserError, match="needs --init"):
        pgtutor.train(tmp_path / "c", PAIRS, new_words=5)


def test_training_from_scratch_takes_its_lengths_from_the_data_unless_a_preset_is_named(tmp_path):
    sizes = {key: value for key, value in TINY.items() if key != "max_length"}
    own = pgtutor.train(tmp_path / "a", PAIRS, **sizes).config.decoding
    preset = pgtutor.train(tmp_path / "b", PAIRS, preset="laptop", **sizes).config.decoding
    assert (
        own.min_length
        <= fmean(len(row["summary"].split()) + 2 for row in ROWS)
        < own.max_length
        < 20
    )
    assert (preset.min_length, preset.max_length) == (50, 120)


@pytest.mark.parametrize(
    ("losses", "said"),
    [
        ([5.0, 4.0, 3.0, 3.05], None),
        (
            [5.0, 4.0, 3.0, 3.5],
            "overfits: its validation loss was 3.00 at step 2, and rose to 3.50",
        ),
        ([5.0, 7.0, 6.0, 5.5], "made the model worse: its validation loss was 5.00 at the start"),
    ],
)
def test_a_bad_validation_curve_gets_a_warning(tune, monkeypatch, warnings, losses, said):
    curve = iter(losses)
    monkeypatch.setattr(loop, "validate", lambda *_: {"loss": next(curve), "p_gen": 0.5})
    tune(steps=3)
    assert said in warnings() if said else "validation loss" not in warnings()
