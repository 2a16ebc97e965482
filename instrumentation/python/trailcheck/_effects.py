"""Records what a tool changed in the world."""

import threading
from typing import Literal
from weakref import WeakKeyDictionary

from opentelemetry import trace

from ._call import running_tool
from ._capture import Place, max_length, writer_for
from ._json_writer import JsonWriter
from ._spans import log, safely

Action = Literal["create", "update", "delete", "send"]

_MAX_LIST_LENGTH = 1_048_576

# This holds the JSON so far of each span's effects, without its brackets.
_lists: WeakKeyDictionary[trace.Span, str] = WeakKeyDictionary()
_lock = threading.RLock()


def record_effect(action: Action | None = None, target: str | None = None, *, after: object = None) -> None:
    """Records what the running tool changed, such as `record_effect("update", "orders/A-1", after={"paid": True})`.

    With no arguments it says that the tool changed nothing. No call at all says nothing. The target is recorded
    whatever the capture settings.
    """
    running = running_tool()
    if not running:
        if trace.get_current_span().is_recording():
            log.warning("record_effect was called outside a tool")
        return
    name, span = running
    if not span.is_recording():
        return
    with safely(), _lock:
        effects = _lists.get(span, "")
        if action is not None and len(effects) <= _MAX_LIST_LENGTH:
            has_room = len(effects) < max_length()
            effects += f"{effects and ','}{_effect_json(name, action, target, after if has_room else None)}"
        _lists[span] = effects
        # A list that was cut is left unclosed, so that it cannot be taken for all the effects.
        span.set_attribute("trailcheck.effects", f"[{effects}" if len(effects) > _MAX_LIST_LENGTH else f"[{effects}]")


def _effect_json(tool: str, action: Action, target: str | None, after: object) -> str:
    effect = JsonWriter(_MAX_LIST_LENGTH).write({"action": action, "target": target}).text
    fields = None if after is None else writer_for(Place("effect", tool))
    # Part of `after` would read as all of it, so it goes whole or not at all.
    return f'{effect[:-1]},"after":{fields.text}}}' if fields and fields.write(after).is_whole else effect
