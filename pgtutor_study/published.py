"""Figures from the January 2019 report of Boutkan, Ranzijn, Rau and van der Wel, and See et al.

Their ROUGE came from other scorers, so compare directions and differences with ours, not levels.
"""

_ROUGE = "ROUGE-1", "ROUGE-2", "ROUGE-L"
# ROUGE-1, ROUGE-2, ROUGE-L and VERT (Tables 1 and 6). `no-pointer` is See's seq2seq model.
SCORES = {
    "1h-coverage": (38.14, 15.82, 33.47, 0.706),
    "4h-coverage": (38.15, 15.76, 33.47, 0.707),
    "1h-dropout-coverage": (38.35, 15.94, 33.62, 0.708),
    "4h-dropout-coverage": (38.09, 15.75, 33.51, 0.706),
    "1h-naive-coverage": (37.63, 15.64, 33.02, 0.702),
    "4h-naive-coverage": (37.35, 15.41, 32.74, 0.699),
    "1h-prior-coverage": (36.48, 14.93, 31.55, 0.690),
    "4h-prior-coverage": (36.81, 14.95, 32.13, 0.693),
    "1h": (36.65, 15.30, 31.53, 0.691),
    "4h": (36.50, 15.15, 31.43, 0.691),
    "1h-dropout": (36.37, 15.20, 31.13, 0.688),
    "4h-dropout": (36.27, 15.11, 31.19, 0.689),
    "1h-naive": (35.87, 14.96, 30.81, 0.692),
    "4h-naive": (35.55, 14.58, 30.37, 0.683),
    "1h-prior": (35.44, 14.49, 30.13, 0.680),
    "4h-prior": (35.12, 14.26, 30.01, 0.678),
    "no-pointer": (31.33, 11.81, 28.83),
}
# See et al.'s three models: ROUGE and p_gen as published, the rest measured on their summaries.
_SEE = {
    "no-pointer": (31.33, 11.81, 28.83, 23.1, 21.4),
    "1h": (36.44, 15.66, 33.42, 4.5, 15.0),
    "1h-coverage": (39.53, 17.28, 36.38, 2.6, 1.5, 0.53, 0.17),
}
NOT_SIGNIFICANT = ("4h-coverage", "4h-dropout-coverage")

# Novel 1- to 4-grams and sentences, in percent (Tables 2 and 7).
NOVELTY = {
    "1h-coverage": (0.17, 3.24, 8.12, 12.80, 79.52),
    "4h-coverage": (0.12, 2.90, 7.56, 12.12, 78.38),
    "1h-dropout-coverage": (0.12, 2.67, 7.13, 11.51, 75.94),
    "4h-dropout-coverage": (0.23, 3.20, 8.07, 12.77, 78.30),
    "1h-naive-coverage": (0.31, 5.21, 12.04, 18.67, 86.57),
    "4h-naive-coverage": (0.30, 5.06, 11.92, 18.17, 86.20),
    "1h-prior-coverage": (1.44, 8.86, 17.96, 25.50, 92.00),
    "4h-prior-coverage": (0.95, 8.24, 17.96, 26.07, 91.05),
    "1h": (0.36, 4.31, 10.51, 16.25, 82.50),
    "4h": (0.31, 3.97, 9.84, 15.41, 81.40),
    "1h-dropout": (0.28, 4.28, 10.74, 16.80, 83.31),
    "4h-dropout": (0.60, 4.37, 10.42, 16.08, 82.66),
    "1h-naive": (0.28, 5.11, 12.68, 19.29, 86.54),
    "4h-naive": (0.31, 5.28, 12.87, 19.73, 87.22),
    "1h-prior": (1.43, 8.90, 18.49, 26.46, 92.19),
    "4h-prior": (0.90, 8.19, 18.40, 26.97, 91.35),
}

# Mean p_gen at the end of training and at test (Table 3).
P_GEN = {
    "1h-coverage": (0.54, 0.18),
    "4h-coverage": (0.51, 0.17),
    "1h-dropout-coverage": (0.67, 0.17),
    "1h-naive-coverage": (0.77, 0.32),
    "1h-prior-coverage": (0.86, 0.36),
}

# Of 4h-prior-coverage (Table 4).
NOVEL_WORDS = (
    "says beat diagnosed unk taken scored > say premier boss been "
    "< : year since he has found said by"
)

# Duplicated 1- to 4-grams and sentences, in percent (Table 5).
DUPLICATES = {
    "4h-coverage": (22, 7, 6, 5, 0),
    "4h-naive-coverage": (24, 11, 9, 8, 1),
    "4h-prior-coverage": (29, 16, 13, 12, 1),
    "4h": (32, 20, 19, 18, 2),
    "4h-naive": (34, 24, 22, 20, 3),
    "4h-prior": (40, 29, 27, 25, 0),
}

# KL(row || column) among four heads, then to the one-head model (read off Figure 2).
KL = (
    (0, 2.55, 2.59, 2.61, 0.93),
    (2.42, 0, 1.93, 2.07, 1.65),
    (2.41, 2.11, 0, 2.21, 1.72),
    (2.59, 2.14, 2.28, 0, 1.67),
)


def see(job: str) -> dict[str, float]:
    """See et al.'s figures for the model that matches `job`, by the measure's title."""
    titles = *_ROUGE, "novel 2-grams %", "duplicate 3-grams %", "training p_gen", "test p_gen"
    return dict(zip(titles, _SEE.get(job, ()), strict=False))


def point_less(job: str) -> dict[str, float]:
    """Boutkan et al.'s figures for the model that matches `job`, by the measure's title."""
    return {
        **dict(zip(_ROUGE, SCORES.get(job, ()), strict=False)),
        **dict(zip(["novel 1-grams %", "novel 2-grams %"], NOVELTY.get(job, ()), strict=False)),
        **dict(zip(["duplicate 3-grams %"], DUPLICATES.get(job, ())[2:], strict=False)),
        **dict(zip(["training p_gen", "test p_gen"], P_GEN.get(job, ()), strict=False)),
    }
