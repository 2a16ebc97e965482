"""Writes any Python value as JSON, in bounded time and without raising."""

import dataclasses
import datetime
import json
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Set
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Final
from uuid import UUID

REDACTED: Final = "__REDACTED__"
"""OpenInference writes this for hidden content, so backends recognise it."""

_MAX_DEPTH = 100
# A lone surrogate has no UTF-8, and one left unescaped would make the exporter drop its whole batch.
_SURROGATE = re.compile("[\ud800-\udfff]")


def quote(text: str) -> str:
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


class JsonWriter:
    """Stops working soon after `max_length` characters, however large the value is.

    `replacer` is given each value and its key, and returns what to write in its place.
    """

    def __init__(self, max_length: float = math.inf, replacer: Callable[[object, str], object] | None = None) -> None:
        self._max_length = max_length
        self._replacer = replacer
        self._parts: list[str] = []
        self._length = 0
        self._is_altered = False
        self._ancestors: list[int] = []

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def is_full(self) -> bool:
        return self._length > self._max_length

    @property
    def is_whole(self) -> bool:
        """Whether `text` is all of the value, as it was."""
        return not self._is_altered and not self.is_full

    def append(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def write(self, value: object, key: str = "") -> "JsonWriter":
        if id(value) in self._ancestors:
            self._string("[circular]")
            return self
        self._ancestors.append(id(value))
        try:
            self._value(self._replaced(unwrap(value), key))
        except Exception:
            self._stand_in("[unreadable]")
        self._ancestors.pop()
        return self

    def _replaced(self, value: object, key: str) -> object:
        replaced = self._replacer(value, key) if self._replacer else value
        # A mask that changes nothing may still return a copy, as `str.replace` and `re.sub` can.
        if replaced is value or (isinstance(value, str) and replaced == value):
            return value
        self._is_altered = True
        return replaced

    def _value(self, value: object) -> None:
        if isinstance(value, str):
            self._string(value)
        elif value is None or isinstance(value, bool):
            self.append(json.dumps(value))
        elif isinstance(value, numbers.Integral):
            self.append(str(int(value)))
        elif isinstance(value, Decimal):
            self.append(str(value) if value.is_finite() else "null")
        elif isinstance(value, numbers.Real):
            self.append(repr(float(value)).removesuffix(".0") if math.isfinite(value) else "null")
        elif isinstance(value, bytes | bytearray | memoryview):
            self._stand_in(f"[{len(value)} bytes]")
        elif len(self._ancestors) > _MAX_DEPTH:
            self._stand_in("[too deep]")
        elif isinstance(value, Mapping):
            self._members("{}", ((str(unwrap(key)), item) for key, item in value.items()))
        elif isinstance(value, list | tuple | Set):
            self._members("[]", ((str(index), item) for index, item in enumerate(value)))
        else:
            # Any other object may be a connection or an iterator, whose insides are not the agent's data.
            self._stand_in(f"[{type(value).__name__}]")

    def _members(self, brackets: str, members: Iterable[tuple[str, object]]) -> None:
        self.append(brackets[0])
        for index, (key, item) in enumerate(members):
            if self.is_full:
                break
            if index > 0:
                self.append(",")
            if brackets == "{}":
                self._string(key)
                self.append(":")
            self.write(item, key)
        self.append(brackets[1])

    def _string(self, text: str) -> None:
        room = max(self._max_length - self._length, 0)
        self.append(quote(text[: int(room)] if len(text) > room else text))

    def _stand_in(self, text: str) -> None:
        self._is_altered = True
        self._string(text)


def unwrap(value: object) -> object:
    """Gives the plain data that a date, an enum, a dataclass, a Pydantic model or the like stands for."""
    if isinstance(value, Enum):
        return unwrap(value.value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath) or type(value).__module__ in ("ipaddress", "pydantic.networks"):
        return str(value)
    if isinstance(value, BaseException):
        return {"name": type(value).__name__, "message": str(value)}
    if isinstance(value, type):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # The model is looked at through its class, so that a lazy object's `__getattr__` does not start work.
    dump = getattr(type(value), "model_dump", None)
    return dump(value, by_alias=True) if dump else value
