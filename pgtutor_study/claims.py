"""The paper's thirteen claims. Each is a function that checks it against our scores."""

from collections.abc import Callable

from scipy import stats

from pgtutor.classroom.results import TRAINING_P_GEN
from pgtutor.metrics.significance import ALPHA
from pgtutor_study.evidence import (
    CLOSE,
    FAILS,
    HOLDS,
    Check,
    Evidence,
    NotRun,
    judge,
)
from pgtutor_study.plan import BASELINE, GRID, HEAD_DIVERGENCE, LOSSES, grid_name

NOVEL, DUPLICATE, ROUGE_L = "novel_ngrams/2", "duplicate_ngrams/3", "rougeLsum"
NAIVE, PRIOR = grid_name(1, "naive"), grid_name(1, "prior")
MOST_ABSTRACTIVE = grid_name(4, "prior")
# Model-labelled: the verb forms that summaries of news commonly add. Unlisted words count as none.
_VERB_FORMS = """
is are was were be been being has have had will would can could says say said beat beats found find
taken took take takes scored diagnosed killed arrested charged jailed sentenced died made make
makes won win lost signed played play plays born shot hit used use believed believes claims claimed
shows show showed faces face left went go set spotted captured pictured filmed posted revealed
accused came comes given gave told read click
"""
VERBS = frozenset(_VERB_FORMS.split())

CLAIMS: dict[str, Callable[[Evidence], list[Check]]] = {}


def claim(checks: Callable[[Evidence], list[Check]]) -> Callable[[Evidence], list[Check]]:
    """Register a claim. Its docstring is the wording that the report prints."""
    CLAIMS[checks.__doc__ or ""] = checks
    return checks


@claim
def coverage_helps(e: Evidence) -> list[Check]:
    """Coverage cuts repetition and raises ROUGE-L (by about 2 points in the paper)."""
    return [
        e.expect("1h", BASELINE, DUPLICATE, "falls"),
        e.expect("1h", BASELINE, ROUGE_L, "rises"),
    ]


@claim
def coverage_extracts(e: Evidence) -> list[Check]:
    """Coverage makes summaries more extractive."""
    return [e.expect("1h", BASELINE, measure, "falls") for measure in ("novel_ngrams/1", NOVEL)]


@claim
def pointing_at_test(e: Evidence) -> list[Check]:
    """The model points far more at test time than in training."""
    change = e.values(BASELINE, "p_gen") - e.values(BASELINE, TRAINING_P_GEN).mean()
    statement = f"From training to test, the p_gen of `{BASELINE}` falls"
    return [judge(statement, "falls", change, e.seed_gap(BASELINE, "p_gen"))]


@claim
def heads_alone(e: Evidence) -> list[Check]:
    """Four heads alone change neither ROUGE nor p_gen."""
    measures = "rouge1", "rouge2", ROUGE_L, "p_gen"
    return [e.expect(BASELINE, grid_name(4), measure, "is unchanged") for measure in measures]


@claim
def pointer_dropout(e: Evidence) -> list[Check]:
    """Pointer dropout raises p_gen in training only, raises ROUGE a little, and lowers novelty."""
    expected = {TRAINING_P_GEN: "rises", "p_gen": "does not rise", ROUGE_L: "rises", NOVEL: "falls"}
    return [e.expect(BASELINE, grid_name(1, "dropout"), *pair) for pair in expected.items()]


@claim
def pointing_losses(e: Evidence) -> list[Check]:
    """Both pointing losses trade ROUGE for p_gen and novelty, the word-prior loss more so."""
    expected = {"p_gen": "rises", NOVEL: "rises", ROUGE_L: "falls"}
    steps = (BASELINE, NAIVE), (BASELINE, PRIOR), (NAIVE, PRIOR)
    return [e.expect(*step, *pair) for step in steps for pair in expected.items()]


@claim
def heads_soften(e: Evidence) -> list[Check]:
    """Four heads soften that cost in ROUGE."""
    checks = []
    for loss in LOSSES:
        one, four = (e.change(grid_name(n), grid_name(n, loss), ROUGE_L) for n in (1, 4))
        statement = f"The {LOSSES[loss]} loss costs less ROUGE-L with four heads than with one"
        checks.append(judge(statement, "rises", four - one, e.seed_gap(BASELINE, ROUGE_L)))
    return checks


@claim
def repetition_returns(e: Evidence) -> list[Check]:
    """The pointing losses bring repetition back."""
    pairs = ((grid_name(n), grid_name(n, loss)) for n in (1, 4) for loss in LOSSES)
    return [e.expect(*pair, DUPLICATE, "rises") for pair in pairs]


@claim
def pointer_head(e: Evidence) -> list[Check]:
    """The pointer head differs from the other heads, and is the closest to the one-head model's."""
    kl = e.values(HEAD_DIVERGENCE, "kl")  # [articles, 5, 5]
    among_others = kl[:, 1:4, 1:4].sum(axis=(1, 2)) / 6
    to_pointer = (kl[:, 0, 1:4] + kl[:, 1:4, 0]).mean(axis=1) / 2
    nearest_other = 1 + kl[:, 1:4, 4].mean(axis=0).argmin()
    apart, closer = to_pointer - among_others, kl[:, 0, 4] - kl[:, nearest_other, 4]
    return [
        judge("KL between it and the others exceeds KL among them", "rises", apart),
        judge("Its KL to the one-head model is the lowest", "falls", closer),
    ]


@claim
def common_words(e: Evidence) -> list[Check]:
    """The word-prior loss generates common words and copies names; novel words are mostly verbs."""
    common, unknown = "p_gen_by_kind/common", "p_gen_by_kind/unknown"
    lead = e.change(BASELINE, PRIOR, common) - e.change(BASELINE, PRIOR, unknown)
    novel = e.scores(MOST_ABSTRACTIVE)["commonest_novel_words"]
    verbs = len(VERBS.intersection(novel))
    verdict = CLOSE
    if verbs != len(novel) / 2:
        verdict = HOLDS if verbs > len(novel) / 2 else FAILS
    return [
        e.expect(BASELINE, PRIOR, common, "rises"),
        judge("It rises more than on unknown words", "rises", lead, e.seed_gap(BASELINE, common)),
        Check(
            f"Most of the commonest novel words of `{MOST_ABSTRACTIVE}` are verbs (model-labelled)",
            f"{verbs} of {len(novel)}",
            verdict,
        ),
    ]


@claim
def length(e: Evidence) -> list[Check]:
    """Novelty does not come from longer summaries."""
    return [e.expect(BASELINE, model, "length", "does not rise") for model in (NAIVE, PRIOR)]


@claim
def whole_sentences(e: Evidence) -> list[Check]:
    """Whole sentences are copied even at a high p_gen."""
    counts = e.scores(PRIOR)["high_p_gen_sentences"]
    whole, total = counts["copied_whole"], counts["all"]
    verdict = CLOSE
    if total and stats.binomtest(whole, total, 0.01).pvalue < ALPHA:
        verdict = HOLDS if whole / total > 0.01 else FAILS
    statement = f"Of the sentences of `{PRIOR}` with p_gen above 0.5, over 1% are copied whole"
    return [Check(statement, f"{whole:,} of {total:,}", verdict)]


@claim
def vert(e: Evidence) -> list[Check]:
    """VERT tracks ROUGE."""
    scores = [e.scores(model) for model in GRID]
    if not all("vert" in each for each in scores):
        raise NotRun("VERT")
    rho, p = stats.spearmanr([s["vert"] for s in scores], [s[ROUGE_L] for s in scores])
    verdict = CLOSE
    if p < ALPHA:
        verdict = HOLDS if rho > 0 else FAILS
    statement = f"VERT and ROUGE-L rank the {len(GRID)} models alike"
    return [Check(statement, f"Spearman's rho {rho:.2f}, p = {p:.2g}", verdict)]
