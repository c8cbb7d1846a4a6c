"""Keeps an import of the first release working."""

from pgtutor.extensions.selection import word_chances as word_chances
