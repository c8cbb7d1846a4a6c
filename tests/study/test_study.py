import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import TINY, as_flags, command, wait_until

from pgtutor import UserError, resources
from pgtutor_cli import main
from pgtutor_study import jobs_left, run_study, write_report
from pgtutor_study.evidence import CLOSE, FAILS, HOLDS, Check, judge, judge_no_change, verdict_of
from pgtutor_study.folder import StudyFolder
from pgtutor_study.plan import GRID, JOBS

SETTINGS = TINY | {
    "steps": 6,
    "late_steps": 2,
    "min_length": 4,
    "max_length": 8,
    "validation_size": 4,
}


def resume(folder, data, **options):
    return run_study(folder, data, preset="toy", settings=SETTINGS, sample=8, vert=False, **options)


@pytest.fixture(scope="module")
def study(small_data, tmp_path_factory):
    """Killed while two jobs run side by side, then finished by one."""
    out = tmp_path_factory.mktemp("study")
    flags = "--data", small_data, "--preset", "toy", "--sample", 8, "--no-vert", *as_flags(SETTINGS)
    with subprocess.Popen(command("study", "--out", out, "--jobs", 2, *flags)) as process:
        wait_until(lambda: len(jobs_left(out)) < len(JOBS) - 3, process)
        process.kill()
    early = {path: path.stat().st_mtime_ns for path in out.glob("scores/*.json")}
    assert jobs_left(out)
    assert main(["study", "--out", str(out), *map(str, flags)]) == 0
    assert early == {path: path.stat().st_mtime_ns for path in early}
    return StudyFolder(out)


def test_every_model_and_claim_is_in_the_report(study):
    report = (study.path / "report.md").read_text(encoding="utf-8")
    report = re.sub(" +", " ", report)  # Cells are padded to their column's width.
    assert len(GRID) == 17 and all(f"| `{name}` |" in report for name in GRID)
    verdicts = re.findall(r"^\| \*\*\d+\..*\*\*(.+)\*\* \|$", report, re.MULTILINE)
    assert set(verdicts[:12]) <= {HOLDS, FAILS, CLOSE} and verdicts[12:] == [
        "not run yet"
    ]  # no VERT
    assert len(list(study.path.glob("figures/*.png"))) == report.count("![") == 3
    assert not jobs_left(study.path) and not list(study.path.glob("bases/*"))


def test_models_have_equal_steps_and_decoding_and_are_what_their_names_say(study):
    for name in set(JOBS) - {"head-divergence"}:
        scores = study.scores(name)
        assert scores["earlier_steps"] + scores["settings"]["steps"] == 6
        assert not scores["decoding"]["block_trigrams"] and scores["decoding"]["unk"]
        if scores["split"] == "test":
            has = scores["settings"]
            assert (
                has["heads"] == 4,
                has["coverage"],
                has["pointer_dropout"] > 0,
                has["seed"] == 1,
            ) == tuple(part in name for part in ("4h", "coverage", "dropout", "seed1"))
            assert (has["pointing_loss"] == "naive", has["pointing_loss"] == "word-prior") == (
                "naive" in name,
                "prior" in name,
            )


def test_a_branch_is_the_same_on_a_machine_without_the_runs(study, small_data, tmp_path):
    resume(tmp_path, small_data, only=["4h-coverage"])
    shutil.rmtree(tmp_path / "runs")
    resume(tmp_path, small_data, only=["4h-na?ve"])
    assert not (tmp_path / "runs" / "4h-coverage").exists()
    assert StudyFolder(tmp_path).scores("4h-naive") == study.scores("4h-naive")
    assert len(jobs_left(tmp_path)) == len(JOBS) - 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "laptop"}, "preset was toy"),
        ({"only": ["2h"]}, "No job is called '2h'"),
        ({"settings": {"heads": 2}}, "itself sets heads"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_mistakes(study, small_data, options, cause):
    with pytest.raises(UserError, match=cause):
        run_study(
            study.path,
            small_data,
            **{"preset": "toy", "settings": SETTINGS, "sample": 8, "vert": False} | options,
        )


def test_a_change_must_be_significant_and_beat_the_seed_gap():
    rise, noise = np.linspace(0.5, 1.5, 50), np.linspace(-1, 1.1, 50)
    assert judge("", "rises", rise, 0.9).verdict == HOLDS
    assert judge("", "rises", rise, 1.1).verdict == judge("", "rises", noise).verdict == CLOSE
    assert judge("", "falls", rise).verdict == FAILS
    assert verdict_of([Check("", "", HOLDS), Check("", "", CLOSE)]) == CLOSE
    assert verdict_of([Check("", "", FAILS), Check("", "", CLOSE)]) == FAILS


@pytest.mark.parametrize(
    ("expected", "change", "articles", "verdict"),
    [
        ("is unchanged", 0.2, 5000, HOLDS),  # significant, but too small to matter
        ("is unchanged", 0.0, 5, CLOSE),  # not significant, for want of articles
        ("is unchanged", 0.5, 5000, CLOSE),
        ("is unchanged", -0.7, 5000, FAILS),
        ("does not rise", -0.7, 5000, HOLDS),
        ("does not rise", 0.7, 5000, FAILS),
        ("is unchanged", 0.0, 1, CLOSE),
    ],
)
def test_no_change_must_lie_within_the_margin(expected, change, articles, verdict):
    differences = change + np.linspace(-1, 1, articles)
    assert judge_no_change("", expected, differences, 0.5).verdict == verdict


def test_the_shipped_report_is_what_the_shipped_scores_give(tmp_path):
    shipped = resources.RESULTS / "study"
    shutil.copytree(shipped / "scores", tmp_path / "scores")
    shutil.copy(shipped / "study.json", tmp_path)
    assert write_report(tmp_path).read_bytes() == (shipped / "report.md").read_bytes()


def test_reading_a_recorded_score_loads_neither_the_study_nor_torch():
    code = "import sys; from pgtutor.classroom import ours; ours('coverage', 'training p_gen');"
    loaded = subprocess.check_output([sys.executable, "-c", f"{code} print(*sys.modules)"])
    assert not {b"pgtutor_study", b"torch"}.intersection(loaded.split())
