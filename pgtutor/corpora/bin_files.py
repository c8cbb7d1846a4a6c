"""The `.bin` chunks of See et al.: records of an 8-byte length and a `tf.Example`.

That is a protocol buffer of nested byte strings, which takes less code to read than to depend on.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted
from pgtutor.corpora.encodings import open_bytes
from pgtutor.support.files import MAX_ARTICLE_BYTES

_BYTE_STRING = 2  # the wire type of every field on the way to a feature's text


def read_bin(path: Path, wanted: Wanted) -> Rows:
    with open_bytes(path) as stream:
        for number in count(1):
            if not (prefix := stream.read(8)):
                return
            place, length = f"{path}, record {number}", int.from_bytes(prefix, "little")
            try:
                if length > 2 * MAX_ARTICLE_BYTES:
                    raise ValueError(f"it claims a length of {length:,} bytes")
                if len(prefix + (record := stream.read(length))) < 8 + length:
                    raise ValueError("the file ends within it")
                yield place, dict(_features(record))
            except ValueError as error:
                raise UserError(f"{place} is not a tf.Example: {error}.") from error


def _features(record: bytes) -> Iterator[tuple[str, str]]:
    """Example > Features > (name, Feature) > BytesList > text."""
    for entry in _field(b"".join(_field(record, 1)), 1):
        byte_list = b"".join(_field(b"".join(_field(entry, 2)), 1))
        yield b"".join(_field(entry, 1)).decode(), b"\n".join(_field(byte_list, 1)).decode()


def _field(message: bytes, number: int) -> Iterator[bytes]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        length, at = _varint(message, at)
        if tag % 8 != _BYTE_STRING or at + length > len(message):
            raise ValueError("a field is damaged")
        if tag // 8 == number:
            yield message[at : at + length]
        at += length


def _varint(message: bytes, at: int) -> tuple[int, int]:
    """Seven bits a byte, lowest first. The eighth says that more follow."""
    value = 0
    for place, byte in enumerate(message[at : at + 5]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a length is damaged")
