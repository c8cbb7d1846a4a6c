"""Keeps an import of the first release working."""

from pgtutor.extensions.selector import word_chances as word_chances
