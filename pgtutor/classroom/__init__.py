"""What the lessons call besides the model: checks, live training and the recorded results."""

from pgtutor.classroom.checking import WrongAnswer, check, examine
from pgtutor.classroom.live import NEWSWIRE, bundle, score_live, set_up, train_live, try_out
from pgtutor.classroom.results import ours, per_article, real_news, recorded

__all__ = [
    "NEWSWIRE",
    "WrongAnswer",
    "bundle",
    "check",
    "examine",
    "ours",
    "per_article",
    "real_news",
    "recorded",
    "score_live",
    "set_up",
    "train_live",
    "try_out",
]
