"""Write report.md, which sets our results beside the paper's. It needs only the stored scores."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from tabulate import tabulate

from pgtutor.classroom.results import TRAINING_P_GEN, published
from pgtutor.metrics.overlap import UNITS
from pgtutor.metrics.rouge import ROUGE_TITLES, ROUGES
from pgtutor.metrics.significance import ALPHA, lookup, wilcoxon_p
from pgtutor.metrics.switch import KINDS
from pgtutor.show.style import Picture
from pgtutor.support.files import is_replaceable, write_output
from pgtutor_study import figures, plan
from pgtutor_study.claims import CLAIMS, MOST_ABSTRACTIVE
from pgtutor_study.evidence import NOT_RUN, Evidence, NotRun, verdict_of
from pgtutor_study.folder import StudyFolder
from pgtutor_study.plan import BASELINE, HEAD_DIVERGENCE, JOBS, grid_name

_ROUGE = ROUGE_TITLES.values()
# The models that the paper marks as no different from its baseline, and the words of its Table 4.
_PAPERS_NOT_SIGNIFICANT = ("4h-coverage", "4h-dropout-coverage")
_PAPERS_NOVEL_WORDS = (
    "says beat diagnosed unk taken scored > say premier boss been "
    "< : year since he has found said by"
)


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


def _cell(ours: float | None, theirs: float | None = None, digits: int = 2, flag: str = "") -> str:
    """Format our value, followed by the published one and `flag` in brackets, if there is one."""
    text = "-" if ours is None else f"{ours:.{digits}f}"
    return text if theirs is None else f"{text} ({theirs:g}{flag})"


class _Report:
    def __init__(self, folder: StudyFolder) -> None:
        self.folder, self.design, self.evidence = folder, folder.design(), Evidence(folder)
        self.done = {job: folder.scores(job) for job in JOBS if folder.has(job)}
        self.paper = published("Point-less")
        self.paper |= {name: {} for name in plan.SECOND_SEED}  # The paper has one seed.
        self.models = {name: self.done[name] for name in self.paper if name in self.done}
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
        if self.first:
            steps = self.first["earlier_steps"] + self.first["settings"]["steps"]
            yield (
                f"Every model trained for {steps:,} steps and is scored on {self.first['n']:,} "
                "test articles, with UNK allowed and no trigram blocking."
            )
        machines = sorted({scores["machine"] for scores in self.done.values()})
        if machines:
            yield f"Hardware: {'; '.join(machines)}."
        left = [job for job in JOBS if job not in self.done]
        if left:
            yield f"**Unfinished: {len(left)} of {len(JOBS)} jobs are left** ({', '.join(left)})."
        from_scratch = (BASELINE, grid_name(4), grid_name(1, "dropout"), "no-pointer")
        runs = {name: self.done[name] for name in from_scratch if name in self.done}
        if runs:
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
            theirs, row = self.paper[name], [f"`{name}`"]
            flag = "\\*" if name in _PAPERS_NOT_SIGNIFICANT else ""
            for measure, title in ROUGE_TITLES.items():
                cell = _cell(scores[measure], theirs.get(title), flag=flag)
                row.append(self._asterisk(name, measure) + cell)
            row.append(_cell(scores.get("vert"), theirs.get("VERT"), digits=3))
            rows.append([*row, f"{scores['length']:.1f}", f"{scores['parameters']:,}"])
        if self.first:
            rows.append(["lead-3", *map(_cell, self.first["lead3"].values()), "", "", ""])
        yield _table(["Model", *_ROUGE, "VERT", "Length", "Parameters"], rows)
        yield (
            "\\* Not significantly different from the one-head baseline with the same coverage "
            "setting. `no-pointer` stands beside See et al.'s model. **Our VERT cannot be compared "
            "with the paper's**: it uses other embeddings, on a sample of at most 2,000 articles."
        )

    def overlap(self) -> Iterator[str]:
        yield "## Novel n-grams, % (Tables 2 and 7)"
        yield self._ngram_table("novel")
        yield "A sentence that is not novel is one of the article's, copied whole."
        yield "## Duplicate n-grams, % (Table 5)"
        yield self._ngram_table("duplicate")
        if MOST_ABSTRACTIVE in self.done:
            yield f"## The commonest novel words of `{MOST_ABSTRACTIVE}` (Table 4)"
            yield f"Ours: `{' '.join(self.done[MOST_ABSTRACTIVE]['commonest_novel_words'])}`"
            yield f"The paper's: `{_PAPERS_NOVEL_WORDS}`"

    def switch(self) -> Iterator[str]:
        yield "## Mean p_gen (Table 3)"
        rows = []
        for name, scores in self.models.items():
            theirs = self.paper[name]
            late = self.evidence.values(name, TRAINING_P_GEN)
            training = _cell(late.mean(), theirs.get(TRAINING_P_GEN))
            test = _cell(scores["p_gen"], theirs.get("test p_gen"))
            by_kind = map(_cell, scores["p_gen_by_kind"].values())
            rows.append([f"`{name}`", training, test, *by_kind, _cell(scores["unk"])])
        yield _table(["Model", "End of training", "Test", *KINDS, "UNK, %"], rows)
        yield (
            "Training's mean includes the summaries whose pointer was dropped. The kinds of word "
            "are at test: `common` is the vocabulary's first hundred, `unknown` mostly names."
        )
        if HEAD_DIVERGENCE in self.done:
            scores = self.done[HEAD_DIVERGENCE]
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
        rows = ([f"`{n}`", *(_cell(lookup(s, m)) for m in measures)] for n, s in runs.items())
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

    def _ngram_table(self, kind: str) -> str:
        rows = []
        for name, scores in self.models.items():
            ours = scores[f"{kind}_ngrams"].values()
            theirs = [self.paper[name].get(f"{kind} {unit} %") for unit in UNITS]
            rows.append([f"`{name}`", *map(_cell, ours, theirs)])
        return _table(["Model", *UNITS], rows)

    def _figure(self, name: str, picture: Picture) -> str:
        path = _write_at_or_beside(self.folder.path / "figures" / f"{name}.png", picture.png)
        return f"![{picture.alt}](figures/{path.name})"
