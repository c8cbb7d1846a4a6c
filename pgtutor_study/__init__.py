"""The Point-less study: a grid of models, their scores, and a verdict on each claim."""

from pgtutor_study.report import write_report
from pgtutor_study.runner import jobs_left, run_study

__all__ = ["jobs_left", "run_study", "write_report"]
