"""A run knows the class, mechanisms, loss and settings that it was trained with."""

import json
import runpy
import shutil
from types import SimpleNamespace

import pytest
import torch
from helpers import INPUTS, TINY, as_flags

import pgtutor
from pgtutor import UserError, resources
from pgtutor.classroom import live
from pgtutor.config import Config, TrainingConfig
from pgtutor.corpora import Newswire, open_corpus
from pgtutor.mechanisms import PLAIN, TUNED
from pgtutor.model import PointerGenerator
from pgtutor.trainer import compute_loss
from pgtutor.training.data import TrainingData
from pgtutor_cli import main

MINE = INPUTS / "mine.py"
mine = SimpleNamespace(**runpy.run_path(str(MINE)))
ARTICLE = resources.sample_article("ferry-rescue")
SHORT = TINY | {"steps": 4, "late_steps": 2, "max_source": 30, "max_target": 10, "preset": "toy"}
SHARP = TUNED.replace(attention_weights=mine.sharp_weights)
PARTS = {
    "Nonlinear": {"model_class": mine.Nonlinear},
    "Intra": {"model_class": mine.Intra},
    "sharp_weights": {"mechanisms": SHARP},
    "self_critical": {"loss_function": mine.self_critical, "mechanisms": PLAIN},
}


@pytest.fixture
def train(small_data, tmp_path):
    def train(name="run", **options):
        return pgtutor.train(tmp_path / name, small_data, **SHORT | options)

    return train


@pytest.fixture
def cli(capsys):
    def cli(*arguments, code=0):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) == code
        output = capsys.readouterr()
        return output.err if code else output.out

    return cli


def log_probs(model):
    return model.summarize(ARTICLE).log_probs


@pytest.mark.parametrize("name", ["Nonlinear", "Intra", "sharp_weights"])
def test_a_run_is_scored_with_its_own_code_or_says_how(train, cli, small_data, tmp_path, name):
    trained = train(**PARTS[name])
    run = trained.folder.path
    evaluate = "evaluate", "--data", small_data, "--sample", 3, "--json", "--model", run
    summarize = "summarize", small_data / "test.jsonl", "--json", "--model", run
    for command in (evaluate, summarize):
        message = cli(*command, code=2)
        assert name in message and "--code" in message
    expected = pgtutor.evaluate(small_data, trained, sample=3)
    assert json.loads(cli(*evaluate, "--code", MINE))["p_gen"] == expected["p_gen"]
    first = json.loads(cli(*summarize, "--code", MINE).splitlines()[0])
    article = next(iter(open_corpus(small_data).stories("test"))).article
    assert first["p_gen"] == pytest.approx(trained.draft([article])[0].p_gen, abs=1e-5)

    assert log_probs(pgtutor.load(run, **PARTS[name])) == log_probs(trained)
    trained.export(tmp_path / "exported")
    for copy in (run / "base", tmp_path / "exported"):
        with pytest.raises(UserError, match=name):
            log_probs(pgtutor.load(copy))


def test_mechanisms_can_be_given_after_loading_and_a_loss_need_not_be(train):
    trained = train(mechanisms=SHARP, loss_function=mine.self_critical)
    loaded = pgtutor.load(trained.folder.path).using(attention_weights=mine.sharp_weights)
    assert log_probs(loaded) == log_probs(trained)


@pytest.mark.parametrize("name", ["Nonlinear", "sharp_weights", "self_critical"])
def test_resuming_and_fine_tuning_need_the_code(train, small_data, tmp_path, capsys, name):
    run = train(**PARTS[name]).folder.path
    ours = {"model_class": PointerGenerator, "mechanisms": PLAIN, "loss_function": compute_loss}
    with pytest.raises(UserError, match=f"{name}.*--code"):
        train()
    with pytest.raises(UserError, match=f"another run .*was {name}, is pgtutor's"):
        train(**ours)
    with pytest.raises(UserError, match=f"{name}.*--code"):
        pgtutor.train(tmp_path / "late", small_data, init=run, steps=1)
    assert "finished" not in capsys.readouterr().err
    train(code=MINE)
    assert "finished" in capsys.readouterr().err
    late = pgtutor.train(tmp_path / "late", small_data, init=run, steps=1, code=MINE)
    assert [part.name for part in late.run_config.code.values()] == [name]
    assert not pgtutor.train(
        tmp_path / "ours", small_data, init=run, steps=1, **ours
    ).run_config.code


def test_a_stock_run_is_not_resumed_with_other_code(run_copy, small_data):
    with pytest.raises(UserError, match="model_class was pgtutor's, is Nonlinear"):
        pgtutor.train(run_copy, small_data, preset="toy", model_class=mine.Nonlinear, **TINY)


def test_the_command_trains_a_files_code_and_notices_an_edit(cli, small_data, tmp_path):
    file, run = shutil.copy(MINE, tmp_path / "edited.py"), tmp_path / "run"
    settings = {key: value for key, value in SHORT.items() if key != "preset"}
    command = "train", "--out", run, "--data", small_data, "--preset", "toy", *as_flags(settings)
    assert "Nothing of --code" in cli(*command, "--code", file, code=2)
    assert "'Other'" in cli(*command, "--code", file, "--class", "Other", code=2)
    command += "--code", file, "--class", "Nonlinear", "--loss-function", "self_critical"
    command += "--mechanism", "attention_weights=sharp_weights"
    cli(*command)
    record = json.loads((run / "config.json").read_bytes())["code"]
    assert {role: (part["name"], part["file"]) for role, part in record.items()} == {
        "model_class": ("Nonlinear", "edited.py"),
        "attention_weights": ("sharp_weights", "edited.py"),
        "loss_function": ("self_critical", "edited.py"),
    }
    file.write_bytes(b"# A comment.\n" + MINE.read_bytes() + b"unused = 1\n")
    cli(*command)
    file.write_bytes(MINE.read_bytes().replace(b".tanh()", b".relu()"))
    assert "Nonlinear, or a value that it uses, has changed" in cli(*command, code=2)
    with pytest.raises(UserError, match="has changed since"):
        pgtutor.load(run, code=file)


def test_opening_a_run_executes_nothing(train, monkeypatch):
    run = train(model_class=mine.Nonlinear).folder.path
    config = json.loads((run / "config.json").read_bytes())
    config["code"]["model_class"]["file"] = "theirs.py"
    (run / "config.json").write_text(json.dumps(config))
    (run / "theirs.py").write_text("open('executed', 'w').close()")
    monkeypatch.chdir(run)
    with pytest.raises(UserError, match="--code theirs.py"):
        pgtutor.load(run)
    assert not (run / "executed").exists()


def test_an_interrupted_run_ends_as_a_whole_one_does(train, tmp_path):
    def interrupt(history):
        raise KeyboardInterrupt

    with (tmp_path / "log.txt").open("w") as log:  # A fingerprint cannot read an open file.

        def logged(*arguments):
            print("called", file=log)
            return mine.self_critical(*arguments)

        options = {"model_class": mine.IntraNaive, "loss_function": logged, "validate_every": 1}
        with pytest.raises(KeyboardInterrupt):
            train(watch=interrupt, **options)
        assert train(**options).history == train("whole", **options).history


def test_a_run_without_a_record_takes_the_code_that_it_is_given(train, warnings):
    trained = train(model_class=mine.Nonlinear)
    config = json.loads(trained.folder.config_file.read_bytes())
    del config["code"], config["model"]["extra"], config["training"]["extra"]
    trained.folder.config_file.write_text(json.dumps(config | {"format_version": 2}))
    assert log_probs(train(model_class=mine.Nonlinear)) == log_probs(trained)
    assert "has no record of its code" in warnings()


def test_a_lessons_late_phase_keeps_its_starting_models_code(monkeypatch):
    monkeypatch.setattr(live, "NEWSWIRE", Newswire(100, 10))
    base = live.train_live(model_class=mine.Nonlinear, steps=1, watch=None)
    assert type(live.train_live(init=base, steps=1, watch=None).model) is mine.Nonlinear


def test_the_checkpoint_is_chosen_by_the_runs_own_objective(train):
    def contrary(model, batch, config):
        return {"loss": -compute_loss(model, batch, config)["loss"]}

    options = {"late_steps": 0, "validate_every": 1, "mechanisms": PLAIN}
    trained = train(loss_function=contrary, **options)
    lines = [line["validation"] for line in trained.history]
    assert lines[-1]["nll"] > lines[0]["nll"]  # Our loss would keep the first step.
    assert [line["loss"] for line in lines] == pytest.approx([-line["nll"] for line in lines])
    latest = PointerGenerator(trained.config.model, trained.vocabulary)
    trained.folder.load_checkpoint(latest, torch.optim.AdamW(latest.parameters()))
    assert torch.equal(trained.model.v, latest.v)


def test_extra_settings_are_used_stored_compared_and_inherited(train, cli, small_data, tmp_path):
    with pytest.raises(UserError, match="--set extra.scale="):
        train(scale=2)
    with pytest.raises(UserError, match="--set extra.scale="):
        train(model_class=mine.Scaled)
    with pytest.raises(UserError, match="'heads' cannot name an extra setting"):
        train(extra={"heads": 2})
    trained = train(model_class=mine.Scaled, extra={"scale": 2, "switch_weight": 5.0})
    line, run = trained.history[0], trained.folder.path
    assert line["loss"] == pytest.approx(line["nll"] + 5 * line["switch"], abs=1e-3)
    assert pgtutor.load(run, code=MINE).model.config.scale == 2
    with pytest.raises(UserError, match="extra was"):
        train(model_class=mine.Scaled, extra={"scale": 3, "switch_weight": 5.0})
    late = "train", "--out", tmp_path / "late", "--data", small_data, "--init", run, "--steps", 1
    cli(*late, "--code", MINE, "--set", "extra.scale=0.5", "extra.kind=wide")
    stored = pgtutor.load(tmp_path / "late", code=MINE).config.model.extra
    assert stored == {"scale": 0.5, "switch_weight": 5.0, "kind": "wide"}


def test_defaults_that_depend_on_another_setting():
    assert (
        TrainingConfig(steps=40).late_steps == Config().updated(steps=40).training.late_steps == 8
    )
    assert TrainingConfig(steps=40, late_steps=0).late_steps == 0
    assert TrainingConfig(pointing_loss="naive").pointing_weight == 0.8
    assert Config().updated(pointing_loss="word-prior").training.pointing_weight == 200
    unweighted = Config().updated(pointing_loss="naive", pointing_weight=0.0)
    assert unweighted.updated(seed=1).training.pointing_weight == 0
    with pytest.raises(UserError, match="cannot exceed"):
        TrainingConfig(steps=40, late_steps=800)


def test_a_subset_is_seeded_and_nested(finished_run, small_data):
    model = pgtutor.load(finished_run)

    def data(**settings):
        config = model.config.updated(**settings)
        return TrainingData(open_corpus(small_data), model.vocabulary, config)

    small, large = data(train_size=20), data(train_size=50)
    assert (small.articles, large.articles) == (20, 50)
    assert set(small.rows) == set(data(train_size=20, seed=1).rows) < set(large.rows)
    assert set(small.rows) != set(range(20))
    with pytest.raises(UserError, match="has 200 articles"):
        data(train_size=201)
