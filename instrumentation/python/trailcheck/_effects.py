"""Records what a tool changed in the world."""

import threading
from typing import Literal, get_args
from weakref import WeakKeyDictionary

from opentelemetry import trace

from ._call import running_tool
from ._capture import Place, max_length, writer_for
from ._json_writer import JsonWriter
from ._spans import as_text, log, safely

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
        # With no SDK a framework has no span to be found, and nothing is lost.
        if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            log.warning("record_effect recorded nothing, since it found no running tool: give the function @tool")
        return
    if action is not None and (action not in get_args(Action) or target is None):
        log.warning("this call's effects cannot be read: record_effect needs one of %s and a target", get_args(Action))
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
    effect = (
        JsonWriter(_MAX_LIST_LENGTH)
        .write({"action": action, "target": None if target is None else as_text(target)})
        .text
    )
    fields = None if after is None else writer_for(Place("effect", tool))
    # Part of `after` would read as all of it, so it goes whole or not at all.
    return f'{effect[:-1]},"after":{fields.text}}}' if fields and fields.write(after).is_whole else effect
