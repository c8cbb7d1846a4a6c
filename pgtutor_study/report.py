"""Write report.md, which sets our results beside the paper's. It needs only the stored scores."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pgtutor.metrics.overlap import UNITS
from pgtutor.metrics.rouge import ROUGE_TITLES, ROUGES
from pgtutor.metrics.significance import ALPHA, lookup, wilcoxon_p
from pgtutor.metrics.switch import KINDS
from pgtutor.show.style import Picture
from pgtutor.support.files import is_replaceable, write_output
from pgtutor_study import figures, plan, published
from pgtutor_study.claims import CLAIMS, MOST_ABSTRACTIVE
from pgtutor_study.evidence import NOT_RUN, TRAINING_P_GEN, Evidence, NotRun, verdict_of
from pgtutor_study.folder import StudyFolder
from pgtutor_study.plan import BASELINE, HEAD_DIVERGENCE, JOBS, grid_name

_ROUGE = ROUGE_TITLES.values()


def write_report(out: str | Path) -> Path:
    """Build report.md and its figures in the study's folder `out`, and return the report's path."""
    text = "\n\n".join(_Report(StudyFolder(out)).blocks()) + "\n"
    return _write_at_or_beside(Path(out) / "report.md", text.encode())


def _write_at_or_beside(path: Path, content: bytes) -> Path:
    """A study cannot move to another --out, so a file that was edited gets a numbered neighbour."""
    target, number = path, 1
    while not is_replaceable(target):
        if target.is_file() and target.read_bytes() == content:
            return target
        number += 1
        target = path.with_stem(f"{path.stem}-{number}")
    write_output(target, content)
    return target


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return tabulate(rows, header, "github", disable_numparse=True)


def _cells(
    ours: Iterable[float | None], theirs: Sequence[float] = (), digits: int = 2, flag: str = ""
) -> list[str]:
    """Format our values, each followed by the published one and `flag` in brackets, if any."""
    cells = ["-" if value is None else f"{value:.{digits}f}" for value in ours]
    paired = [f"{cell} ({value:g}{flag})" for cell, value in zip(cells, theirs, strict=False)]
    return paired + cells[len(paired) :]


class _Report:
    def __init__(self, folder: StudyFolder) -> None:
        self.folder, self.design, self.evidence = folder, folder.design(), Evidence(folder)
        self.done = {job: folder.scores(job) for job in JOBS if folder.has(job)}
        order = dict.fromkeys([*published.SCORES, *plan.GRID, *plan.SECOND_SEED])
        self.models = {name: self.done[name] for name in order if name in self.done}
        self.first = next(iter(self.models.values()), None)  # for what all models have in common

    def blocks(self) -> Iterator[str]:
        """Yield the report's Markdown, one heading, paragraph, table or figure at a time."""
        sections = self.opening, self.verdicts, self.rouge, self.overlap, self.switch, self.extras
        for section in sections:
            yield from section()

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
        if scores := self.first:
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
            "claim takes the verdict of its weakest part. The heads' KL has no second seed. "
            "A claim of no change holds if the change's whole 99% interval (±) is within a margin "
            "that is too small to matter."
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
        yield _table(["Claim, and its parts", "Found", "Verdict"], rows)

    def rouge(self) -> Iterator[str]:
        yield "## ROUGE and VERT (the paper's Tables 1 and 6)"
        rows = []
        for name, scores in self.models.items():
            theirs = published.SCORES.get(name, ())
            flag = "\\*" if name in published.NOT_SIGNIFICANT else ""
            cells = _cells((scores[measure] for measure in ROUGES), theirs, flag=flag)
            cells = [self._asterisk(name, m) + cell for m, cell in zip(ROUGES, cells, strict=True)]
            cells += _cells([scores.get("vert")], theirs[3:], digits=3)
            cells += [f"{scores['length']:.1f}", f"{scores['parameters']:,}"]
            rows.append([f"`{name}`", *cells])
        if self.first:
            rows.append(["lead-3", *_cells(self.first["lead3"].values()), "", "", ""])
        yield _table(["Model", *_ROUGE, "VERT", "Length", "Parameters"], rows)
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
        yield _table(["Model", "End of training", "Test", *KINDS, "UNK, %"], rows)
        yield (
            "Training's mean includes the summaries whose pointer was dropped. The kinds of word "
            "are at test: `common` is the vocabulary's first hundred, `unknown` mostly names."
        )
        if scores := self.done.get(HEAD_DIVERGENCE, {}):
            yield "## How the heads differ (Figure 2)"
            yield f"Both models have coverage and read the references of {scores['n']:,} articles."
            yield self._figure("divergence", figures.divergence(scores["kl"]))

    def extras(self) -> Iterator[str]:
        runs = {JOBS[j].model: s for j, s in self.done.items() if JOBS[j].split == "validation"}
        if not runs:
            return
        yield "## Beyond the paper's tables"
        yield f"One head, one seed, {next(iter(runs.values()))['n']:,} validation articles."
        header = ["Model", *_ROUGE, "Novel 2-grams", "Duplicate 3-grams", "p_gen", "Length"]
        measures = *ROUGES, "novel_ngrams/2", "duplicate_ngrams/3", "p_gen", "length"
        rows = ([f"`{n}`", *_cells(lookup(s, m) for m in measures)] for n, s in runs.items())
        yield _table(header, rows)
        sweeps = {}
        for loss, weights in plan.SWEEPS.items():
            names = [grid_name(1, loss), *(f"{loss}-{weight:g}" for weight in weights)]
            found = (runs[name] for name in names if name in runs)
            sweeps[plan.LOSSES[loss]] = sorted(
                found, key=lambda s: s["settings"]["pointing_weight"]
            )
        if BASELINE in runs and any(sweeps.values()):
            yield self._figure("trade-off", figures.trade_off(runs[BASELINE], sweeps))

    def _asterisk(self, name: str, measure: str) -> str:
        """An asterisk if the model does not differ significantly from its baseline."""
        baseline = grid_name(1, coverage="coverage" in name)
        if name == baseline or baseline not in self.done:
            return ""
        return "\\*" if wilcoxon_p(self.evidence.change(baseline, name, measure)) >= ALPHA else ""

    def _ngram_table(self, measure: str, theirs: dict[str, Any]) -> str:
        rows = []
        for name, scores in self.models.items():
            rows.append([f"`{name}`", *_cells(scores[measure].values(), theirs.get(name, ()))])
        return _table(["Model", *UNITS], rows)

    def _figure(self, name: str, picture: Picture) -> str:
        path = _write_at_or_beside(self.folder.path / "figures" / f"{name}.png", picture.png)
        return f"![{picture.alt}](figures/{path.name})"
