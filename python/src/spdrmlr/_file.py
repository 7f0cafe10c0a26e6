"""The group that a calibrated estimator takes its rows to be, in the metadata of its model's file. Only Python reads that key."""

import json
import struct
from typing import Any

from ._labels import word

LENGTH = struct.Struct("<Q")  # A safetensors file starts with that of its JSON header.
KEY = "python_default_group"


def _split(file: bytes) -> tuple[dict[str, Any], bytes]:
    end = LENGTH.size + LENGTH.unpack_from(file)[0]
    return json.loads(file[LENGTH.size : end]), file[end:]


def with_default_group(file: bytes, group: object) -> bytes:
    if group is None:
        return file
    header, arrays = _split(file)
    header["__metadata__"][KEY] = word(group)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)  # The arrays stay aligned.
    return LENGTH.pack(len(text)) + text + arrays


def default_group(file: bytes) -> str | None:
    group: str | None = _split(file)[0]["__metadata__"].get(KEY)
    return group
