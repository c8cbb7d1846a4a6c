"""Read an assignment's source, and make its handout, solutions and autograder."""

from pgtutor.classroom.assignments.questions import Bug, Code, Written

__all__ = ["Bug", "Code", "Written"]
