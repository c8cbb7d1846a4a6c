"""The name under which every handout imports `deserialize`."""

from pgtutor.classroom.serialization import deserialize as unpack  # noqa: F401
