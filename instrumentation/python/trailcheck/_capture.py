"""Decides how much of an agent's content leaves the process. Partial content is never written as if it were whole."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ._json_writer import REDACTED, JsonWriter, quote

Field = Literal["args", "result", "error", "input", "output", "effect", "approval"]

INCOMPLETE = "…"
_DEFAULT_MAX_LENGTH = 65_536


@dataclass(frozen=True)
class Place:
    """Where a value is about to be recorded. `name` is the tool's, or for `input` and `output` the agent's."""

    field: Field
    name: str


Mask = Callable[[object, str, Place], object]


@dataclass(frozen=True)
class _Settings:
    enabled: bool | None = None
    max_length: int = _DEFAULT_MAX_LENGTH
    mask: Mask | None = None


_settings = _Settings()


def set_capture(
    *, enabled: bool | None = None, max_length: int = _DEFAULT_MAX_LENGTH, mask: Mask | None = None
) -> None:
    """Caps, masks or turns off the content that the wrappers record. Each call replaces the last.

    `mask` sees each value before it is shortened: the whole first, with the key "", then each of its parts. It
    returns the value to keep it, a stand-in to record that instead, or None to hide it.
    """
    global _settings
    if not (isinstance(max_length, int) and max_length > 0):
        raise ValueError(f"set_capture: max_length must be a whole number of characters above 0, not {max_length!r}")
    _settings = _Settings(enabled, max_length, mask)


def max_length() -> int:
    return _settings.max_length


def _is_enabled() -> bool:
    if _settings.enabled is not None:
        return _settings.enabled
    variable = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return variable.strip().lower() not in ("false", "no_content")


def writer_for(place: Place) -> JsonWriter | None:
    if not _is_enabled():
        return None
    mask = _settings.mask
    if mask is None:
        return JsonWriter(max_length())

    def replace(value: object, key: str) -> object:
        replaced = mask(value, key, place)
        return REDACTED if replaced is None and value is not None else replaced

    return JsonWriter(max_length(), replace)


def incomplete(text: str) -> str:
    """Marks content as truncated: the text opens like JSON but does not parse."""
    kept = text[: max_length()]
    return f"{'' if kept.startswith(('{', '[')) else '['}{kept}{INCOMPLETE}"


def content_of(writer: JsonWriter) -> str:
    if writer.is_whole:
        return writer.text
    return REDACTED if writer.text == quote(REDACTED) else incomplete(writer.text)


def captured(value: object, place: Place) -> str | None:
    writer = writer_for(place)
    return content_of(writer.write(value)) if writer else None


def unquoted(content: str) -> str:
    """For attributes that hold plain text: unquotes a whole JSON string, and leaves other content as it is."""
    return json.loads(content) if content.startswith('"') else content


def message(role: Literal["user", "assistant"], content: str) -> str:
    """One chat message, in the GenAI conventions. A structured value is given as its JSON text."""
    head = f'[{{"role":"{role}","parts":[{{"type":"text","content":{quote(unquoted(content))}'
    if content.endswith(INCOMPLETE):
        return head.removesuffix('"')
    return head + ('}],"finish_reason":"stop"}]' if role == "assistant" else "}]}]")
