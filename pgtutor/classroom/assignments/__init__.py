"""An assignment's one source, and the notebooks and the autograder that are made from it."""

from pgtutor.classroom.assignments.questions import Bug, Code, Written

__all__ = ["Bug", "Code", "Written"]
