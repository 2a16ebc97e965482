"""Collects a generator's output in bounded memory."""

from ._capture import Place, captured, content_of, incomplete, max_length, writer_for
from ._json_writer import JsonWriter

# Text is kept this far past the cap, so that a mask sees all of a value that straddles the cut.
_MASK_MARGIN = 4096


class Chunks:
    """Text is joined into one string, and anything else makes a list."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._text: str | None = None
        self._list: JsonWriter | None = None

    def add(self, chunk: object) -> None:
        if self._list is None and isinstance(chunk, str):
            text = self._text or ""
            self._text = text + chunk[: max_length() + _MASK_MARGIN - len(text)]
            return
        if self._list is None and self._text is not None:
            self._append(self._text)
        self._append(chunk)

    def content(self, *, is_finished: bool) -> str | None:
        """`is_finished` is false when the reader stopped before the generator did."""
        if self._list is not None:
            self._list.append("]")
            content: str | None = content_of(self._list)
        elif self._text is not None or is_finished:
            content = captured([] if self._text is None else self._text, self._place)
        else:
            return None
        return content if is_finished or not content or not content.endswith(('"', "]")) else incomplete(content)

    def _append(self, chunk: object) -> None:
        """Writes the chunk at once, because a generator may reuse or change it."""
        separator = "[" if self._list is None else ","
        self._list = self._list or writer_for(self._place)
        if self._list is not None and not self._list.is_full:
            self._list.append(separator)
            self._list.write(chunk)
