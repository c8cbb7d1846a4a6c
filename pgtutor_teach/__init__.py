"""The instructor's tools: handouts, grading and slides. They need the extra `teach`."""
