"""How the stored artefacts were made. The tests repeat these calls, so never change them."""

SIZES = {"embedding_size": 4, "hidden_size": 4, "attention_size": 4, "vocab_size": 60}
TINY = SIZES | {"preset": "toy", "batch_size": 6, "late_batch_size": 5, "max_length": 12}
# Between them, these two runs have every optional weight and both optimizers.
PLAIN_RUN = TINY | {
    "steps": 16,
    "late_steps": 6,
    "optimizer": "adagrad",
    "tie_output": False,
    "article_column": "Body",
    "summary_column": "Teaser",
}
EXTENDED_RUN = TINY | {
    "steps": 16,
    "late_steps": 8,
    "heads": 2,
    "dropout": 0.1,
    "pointer_dropout": 0.3,
    "pointing_loss": "word-prior",
    "selector": True,
    "hard_switch": True,
    "scheduled_sampling": 0.5,
    "favour": "id=train-3",
    "favour_times": 3,
}
STOPS = {"plain": 7, "extended": 12}  # One run stops in the base phase, the other in the late one.
STUDY = {
    "preset": "toy",
    "settings": SIZES | {"steps": 6, "late_steps": 2, "max_length": 8, "validation_size": 4},
    "sample": 8,
    "vert": False,
}
CLASS_SEED = 7
LESSONS = ("03_copying", "04_beam_search", "10_making_it_fast", "11_cnn_dailymail")


def runs(folder):
    """The data and the options of each run. `pairs.csv` has no splits and unusual columns."""
    return {
        "plain": (folder / "pairs.csv", PLAIN_RUN),
        "extended": (folder / "news", EXTENDED_RUN),
    }
