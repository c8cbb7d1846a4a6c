"""report.md: the paper's tables and figures beside ours, built from the stored scores alone."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from pgtutor.metrics.rouge import ROUGES
from pgtutor.metrics.significance import ALPHA, wilcoxon_p
from pgtutor.metrics.switch import KINDS
from pgtutor.show.style import Picture
from pgtutor.study import figures, published
from pgtutor.study.claims import CLAIMS, MOST_ABSTRACTIVE
from pgtutor.study.evidence import NOT_RUN, TRAINING_P_GEN, Evidence, NotRun, verdict_of
from pgtutor.study.folder import StudyFolder
from pgtutor.study.plan import (
    BASELINE,
    GRID,
    HEAD_DIVERGENCE,
    JOBS,
    LOSSES,
    SECOND_SEED,
    SWEEPS,
    grid_name,
    small,
)
from pgtutor.support.files import write_bytes, write_text

_UNITS = ["1-grams", "2-grams", "3-grams", "4-grams", "sentences"]


def write_report(out: str | Path) -> Path:
    report = _Report(StudyFolder(out))
    parts = (
        report.opening,
        report.verdicts,
        report.rouge,
        report.overlap,
        report.switch,
        report.small_runs,
    )
    path = report.folder.path / "report.md"
    write_text(path, "\n\n".join(block for part in parts for block in part()) + "\n")
    return path


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _cells(
    ours: Iterable[float | None], theirs: Sequence[float] = (), digits: int = 2
) -> list[str]:
    """Our values, each with the published one in brackets where there is one."""
    return [
        ("-" if value is None else f"{value:.{digits}f}")
        + (f" ({theirs[i]:g})" if i < len(theirs) else "")
        for i, value in enumerate(ours)
    ]


class _Report:
    def __init__(self, folder: StudyFolder) -> None:
        self.folder, self.design, self.evidence = folder, folder.design(), Evidence(folder)
        self.done = {job: folder.scores(job) for job in JOBS if folder.has(job)}
        order = dict.fromkeys([*published.SCORES, *GRID, *SECOND_SEED])
        self.models = {name: self.done[name] for name in order if name in self.done}

    def opening(self) -> Iterator[str]:
        yield "# The Point-less study, reproduced"
        yield (
            f"Preset `{self.design.preset}` on {escape(self.design.data)}"
            + (f", with {self.design.settings}" if self.design.settings else "")
            + ". `pgtutor study --out FOLDER --report` rebuilds this page from `scores/`. "
            "Numbers in brackets are those of Boutkan et al. (2019), whose models are larger and "
            "whose scorer differs: compare directions, not levels. A name gives the heads, the "
            "extension (pointer `dropout`, `naive` loss, word-`prior` loss), and `coverage` if on."
        )
        for scores in list(self.models.values())[:1]:
            steps = scores["earlier_steps"] + scores["settings"]["steps"]
            yield (
                f"Every model trained for {steps:,} steps and is scored on {scores['n']:,} test "
                "articles, with UNK allowed and no trigram blocking."
            )
        if machines := sorted({scores["machine"] for scores in self.done.values()}):
            yield f"Hardware: {'; '.join(machines)}."
        if left := [job for job in JOBS if job not in self.done]:
            yield f"**Unfinished: {len(left)} of {len(JOBS)} jobs are left** ({', '.join(left)})."
        wholes = (BASELINE, grid_name(4), grid_name(1, "dropout"), "no-pointer")
        if runs := {name: self.done[name] for name in wholes if name in self.done}:
            yield self._figure("curves", figures.curves(runs))

    def verdicts(self) -> Iterator[str]:
        yield "## The paper's claims"
        yield (
            f"A change counts if it is significant (Wilcoxon signed-rank, p < {ALPHA}) and larger "
            "than the gap between two seeds of the baseline. Verdicts are on directions, and a "
            "claim takes the verdict of its weakest part. The heads' KL has no second seed."
        )
        rows = []
        for number, (text, checks_of) in enumerate(CLAIMS.items(), 1):
            try:
                checks = checks_of(self.evidence)
            except NotRun as missing:
                rows.append([f"**{number}. {text}**", f"needs `{missing}`", f"**{NOT_RUN}**"])
                continue
            rows.append([f"**{number}. {text}**", "", f"**{verdict_of(checks)}**"])
            rows += ([check.statement, check.found, check.verdict] for check in checks)
        yield table(["Claim, and its parts", "Found", "Verdict"], rows)

    def rouge(self) -> Iterator[str]:
        yield "## ROUGE and VERT (the paper's Tables 1 and 6)"
        rows = []
        for name, scores in self.models.items():
            theirs = published.SCORES.get(name, ())
            cells = _cells((scores[measure] for measure in ROUGES), theirs)
            cells = [
                cell.replace(")", "\\*)" if name in published.NOT_SIGNIFICANT else ")")
                for cell in cells
            ]
            marked = [self._mark(name, m) + cell for m, cell in zip(ROUGES, cells, strict=True)]
            vert = _cells([scores.get("vert")], theirs[3:], digits=3)
            rows.append(
                [
                    f"`{name}`",
                    *marked,
                    *vert,
                    f"{scores['length']:.1f}",
                    f"{scores['parameters']:,}",
                ]
            )
        for scores in list(self.models.values())[:1]:
            rows.append(["lead-3", *_cells(scores["lead3"].values()), "", "", ""])
        yield table(
            ["Model", "ROUGE-1", "ROUGE-2", "ROUGE-L", "VERT", "Length", "Parameters"], rows
        )
        yield (
            "\\* Not significantly different from the one-head baseline with the same coverage "
            "setting. `no-pointer` stands beside See et al.'s model. **Our VERT cannot be compared "
            "with the paper's**: it uses other embeddings, on a sample of at most 2,000 articles."
        )

    def overlap(self) -> Iterator[str]:
        yield "## Novel n-grams, % (Tables 2 and 7)"
        yield self._ngram_table("novel_ngrams", published.NOVELTY)
        yield "A sentence that is not novel is one of the article's, copied whole."
        yield "## Duplicate n-grams, % (Table 5)"
        yield self._ngram_table("duplicate_ngrams", published.DUPLICATES)
        if MOST_ABSTRACTIVE in self.done:
            yield f"## The commonest novel words of `{MOST_ABSTRACTIVE}` (Table 4)"
            yield f"Ours: `{' '.join(self.done[MOST_ABSTRACTIVE]['commonest_novel_words'])}`"
            yield f"The paper's: `{published.NOVEL_WORDS}`"

    def switch(self) -> Iterator[str]:
        yield "## Mean p_gen (Table 3)"
        rows = []
        for name, scores in self.models.items():
            means = self.evidence.values(name, TRAINING_P_GEN).mean(), scores["p_gen"]
            by_kind = _cells([*scores["p_gen_by_kind"].values(), scores["unk"]])
            rows.append([f"`{name}`", *_cells(means, published.P_GEN.get(name, ())), *by_kind])
        yield table(["Model", "End of training", "Test", *KINDS, "UNK, %"], rows)
        yield (
            "Training's mean includes the summaries whose pointer was dropped. The kinds of word "
            "are at test: `common` is the vocabulary's first hundred, `unknown` mostly names."
        )
        if scores := self.done.get(HEAD_DIVERGENCE, {}):
            yield "## How the heads differ (Figure 2)"
            yield f"Both models have coverage and read the references of {scores['n']:,} articles."
            yield self._figure("divergence", figures.divergence(scores["kl"]))

    def small_runs(self) -> Iterator[str]:
        runs = {
            JOBS[job].model: s for job, s in self.done.items() if JOBS[job].split == "validation"
        }
        if not runs:
            return
        yield "## Beyond the paper's tables"
        yield f"One head, one seed, {next(iter(runs.values()))['n']:,} validation articles."
        header = [
            "Model",
            "ROUGE-1",
            "ROUGE-2",
            "ROUGE-L",
            "Novel 2-grams",
            "Duplicate 3-grams",
            "p_gen",
            "Length",
        ]
        yield table(header, ([f"`{name}`", *_cells(_headline(s))] for name, s in runs.items()))
        sweeps = {}
        for loss, weights in SWEEPS.items():
            names = [grid_name(1, loss), *(f"{loss}-{weight:g}" for weight in weights)]
            found = (runs[name] for name in names if name in runs)
            sweeps[LOSSES[loss]] = sorted(found, key=lambda s: s["settings"]["pointing_weight"])
        if small(BASELINE) in self.done and any(sweeps.values()):
            yield self._figure("trade-off", figures.trade_off(runs[BASELINE], sweeps))

    def _mark(self, name: str, measure: str) -> str:
        baseline = grid_name(1, coverage="coverage" in name)
        if name == baseline or baseline not in self.done:
            return ""
        return "\\*" * (wilcoxon_p(self.evidence.change(baseline, name, measure)) >= ALPHA)

    def _ngram_table(self, measure: str, theirs: dict[str, Any]) -> str:
        rows = (
            [f"`{n}`", *_cells(s[measure].values(), theirs.get(n, ()))]
            for n, s in self.models.items()
        )
        return table(["Model", *_UNITS], rows)

    def _figure(self, name: str, picture: Picture) -> str:
        write_bytes(self.folder.path / "figures" / f"{name}.png", picture.png)
        return f"![{picture.alt}](figures/{name}.png)"


def _headline(scores: dict[str, Any]) -> list[float]:
    overlap = scores["novel_ngrams"]["2"], scores["duplicate_ngrams"]["3"]
    return [*(scores[name] for name in ROUGES), *overlap, scores["p_gen"], scores["length"]]
