"""Lesson 13: check a learner's whole program, stage by stage, against the example's."""
