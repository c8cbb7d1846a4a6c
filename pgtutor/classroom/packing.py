"""Serialise test cases and outcomes as one line of text, for a handout or a student's kernel.

The format is compressed JSON. Pickle would let a student's kernel run code in the grader.
"""

import base64
import json
import zlib
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pgtutor import UserError
from pgtutor.classroom.cases import Case, Opaque, Outcome, type_name

FORMAT_VERSION = 1
MAX_ENTRIES, MAX_BYTES = 100_000, 20_000_000
# Handouts store these tags and the classes' field names, so neither may change.
_DATACLASSES: dict[str, Any] = {"Opaque": Opaque, "Outcome": Outcome, "Trial": Case}
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}
_DTYPES = {"a tensor of floats": "<f4", "a tensor of integers": "<i8", "a tensor of booleans": "?"}


def pack(value: Any) -> str:
    """Return `value` as one line of text, which starts with the format's version."""
    content = zlib.compress(json.dumps(_to_json(value)).encode())
    return f"{FORMAT_VERSION}:{base64.b64encode(content).decode()}"


def unpack(text: str) -> Any:
    """Return the value that `pack` turned into `text`. Every handout imports this function."""
    version, _, content = text.strip().partition(":")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise UserError("These tests were written by a newer pgtutor. Update pgtutor.")
    try:
        inflated = zlib.decompressobj().decompress(base64.b64decode(content), MAX_BYTES)
        return _from_json(json.loads(inflated))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error) as error:
        raise UserError("The tests are damaged. Take their cell from a new handout.") from error


def _to_json(value: Any) -> Any:
    """Convert a value for JSON. Anything but a scalar becomes a pair [tag, content]."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Tensor):
        if value.numel() > MAX_ENTRIES:
            return _to_json(Opaque(f"a huge tensor of shape {list(value.shape)}"))
        dtype, tensor = _DTYPES[type_name(value)], value.detach().cpu()
        numbers = (tensor.float() if tensor.is_floating_point() else tensor).numpy().astype(dtype)
        return ["tensor", [dtype, list(value.shape), base64.b64encode(numbers.tobytes()).decode()]]
    for tag, cls in _DATACLASSES.items():
        if type(value) is cls:
            return [tag, _to_json(vars(value))]
    if isinstance(value, dict):
        return ["dict", [[_to_json(key), _to_json(item)] for key, item in value.items()]]
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return [tag, list(map(_to_json, value))]
    return _to_json(Opaque(type_name(value)))


def _from_json(plain: Any) -> Any:
    if not isinstance(plain, list):
        return plain
    tag, content = plain
    if tag == "tensor":
        dtype, shape, numbers = content
        return torch.tensor(np.frombuffer(base64.b64decode(numbers), dtype).reshape(shape))
    if tag == "dict":
        return {_from_json(key): _from_json(item) for key, item in content}
    if tag in _DATACLASSES:
        return _DATACLASSES[tag](**_from_json(content))
    return _COLLECTIONS[tag](map(_from_json, content))
