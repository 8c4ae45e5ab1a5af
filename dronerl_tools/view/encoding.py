"""What a page is sent is a set of named parts. Each is JSON text, so that it is encoded once and compared cheaply."""

from __future__ import annotations

import base64
import json
import math
from typing import Any, Mapping

import numpy as np

Parts = Mapping[str, str]


def encoded(value: Any, digits: int = 2) -> str:
    """Numbers are rounded, so that noise is no change, and are null unless finite. Bytes become base64."""
    return json.dumps(_plain(value, digits), separators=(",", ":"))


def _plain(value: Any, digits: int) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, float):
        return round(value, digits) if math.isfinite(value) else None
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {name: _plain(each, digits) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each, digits) for each in value]
    return value
