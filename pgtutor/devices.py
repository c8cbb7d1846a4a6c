"""Keeps an import of the first release working."""

from pgtutor.support.devices import machine as machine
