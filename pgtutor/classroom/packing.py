"""Trials and outcomes as one line of text, to go into a handout or to a student's kernel.

It is JSON underneath, and never pickle: what comes back from a kernel cannot be trusted to run.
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
from pgtutor.classroom.trials import Opaque, Outcome, Trial, kind

FORMAT_VERSION = 1
MAX_ENTRIES, MAX_BYTES = 100_000, 20_000_000
_RECORDS: dict[str, Any] = {"Opaque": Opaque, "Outcome": Outcome, "Trial": Trial}
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}
_LAYOUTS = {"a tensor of floats": "<f4", "a tensor of integers": "<i8", "a tensor of booleans": "?"}


def pack(value: Any) -> str:
    content = zlib.compress(json.dumps(_plain(value)).encode())
    return f"{FORMAT_VERSION}:{base64.b64encode(content).decode()}"


def unpack(text: str) -> Any:
    version, _, content = text.strip().partition(":")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise UserError("These tests were written by a newer pgtutor. Update pgtutor.")
    try:
        inflated = zlib.decompressobj().decompress(base64.b64decode(content), MAX_BYTES)
        return _restored(json.loads(inflated))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error) as error:
        raise UserError("The tests are damaged. Take their cell from a new handout.") from error


def _plain(value: Any) -> Any:
    """Anything but JSON's own scalars becomes a pair of a tag and its content."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Tensor):
        if value.numel() > MAX_ENTRIES:
            return _plain(Opaque(f"a huge tensor of shape {list(value.shape)}"))
        layout, tensor = _LAYOUTS[kind(value)], value.detach().cpu()
        numbers = (tensor.float() if tensor.is_floating_point() else tensor).numpy().astype(layout)
        return ["tensor", [layout, list(value.shape), base64.b64encode(numbers.tobytes()).decode()]]
    if type(value) in _RECORDS.values():
        return [type(value).__name__, _plain(vars(value))]
    if isinstance(value, dict):
        return ["dict", [[_plain(key), _plain(item)] for key, item in value.items()]]
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return [tag, list(map(_plain, value))]
    return _plain(Opaque(kind(value)))


def _restored(plain: Any) -> Any:
    if not isinstance(plain, list):
        return plain
    tag, content = plain
    if tag == "tensor":
        layout, shape, numbers = content
        return torch.from_numpy(
            np.frombuffer(base64.b64decode(numbers), layout).reshape(shape).copy()
        )
    if tag == "dict":
        return {_restored(key): _restored(item) for key, item in content}
    if tag in _RECORDS:
        return _RECORDS[tag](**_restored(content))
    return _COLLECTIONS[tag](map(_restored, content))
