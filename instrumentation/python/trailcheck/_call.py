"""Records a tool call. Where a framework already has a span for the call, that span is used, so it is one step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, cast
from weakref import WeakSet

from opentelemetry import context, trace

from ._capture import Place, captured
from ._run import current_run
from ._spans import current_span, record_error, safely, set_attributes, start_span

EffectClass = Literal["read", "write", "destructive"]

_CALL_KEY = context.create_key("trailcheck.call")
# These spans already stand for a call. Another call under one of them, a retry or a recursion, is a new step.
_taken: WeakSet[trace.Span] = WeakSet()


@dataclass(frozen=True)
class ToolSpec:
    name: str
    effect: EffectClass | None
    definition: str | None


def _attributes_of(span: trace.Span) -> Mapping[str, object]:
    """The API cannot read a span, but the SDK's spans expose their names and attributes."""
    return getattr(span, "attributes", None) or {}


def _tool_name_of(span: trace.Span) -> object:
    return _attributes_of(span).get("gen_ai.tool.name") or _attributes_of(span).get("tool.name")


def _early_tool_name_of(span: trace.Span) -> object:
    """Google ADK, OpenInference and Logfire may set a tool's attributes only when the call has ended."""
    name, attributes = getattr(span, "name", ""), _attributes_of(span)
    if name.startswith("execute_tool ") or attributes.get("openinference.span.kind") == "TOOL":
        return name.removeprefix("execute_tool ")
    return attributes.get("name") if name == "Function: {name}" else None


def running_tool() -> tuple[str, trace.Span] | None:
    """Gives the name and span of the innermost tool call that is running, be it one of ours or a framework's."""
    span = current_span()
    name = _tool_name_of(span) or _early_tool_name_of(span)
    if isinstance(name, str):
        return name, span
    return cast("tuple[str, trace.Span] | None", context.get_value(_CALL_KEY))


class Call:
    """A call in progress. Its function runs in `context`, and none of its methods raises."""

    def __init__(self, tool: ToolSpec, arguments: Callable[[], object]) -> None:
        self._name = tool.name
        outer = current_span()
        self._is_own = not outer.is_recording() or _tool_name_of(outer) != tool.name or outer in _taken
        self._span = self._start(arguments) if self._is_own else outer
        self.context = context.set_value(_CALL_KEY, (tool.name, self._span), trace.set_span_in_context(self._span))
        if self._span.is_recording():
            _taken.add(self._span)
            set_attributes(
                self._span, {"trailcheck.tool.effect": tool.effect, "gen_ai.tool.definitions": tool.definition}
            )
            self._number_step()

    @property
    def wants_result(self) -> bool:
        return self._is_own and self._span.is_recording()

    def returned(self, value: object) -> None:
        self.end(captured(value, Place("result", self._name)) if self.wants_result else None)

    def raised(self, error: BaseException) -> None:
        if self.wants_result:
            record_error(self._span, error, self._name)
        self.end(None)

    def end(self, result: str | None) -> None:
        if self._is_own:
            set_attributes(self._span, {"gen_ai.tool.call.result": result})
            self._span.end()

    def _start(self, arguments: Callable[[], object]) -> trace.Span:
        run = current_run()
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": self._name}
        span = start_span(f"execute_tool {self._name}", {**attributes, "gen_ai.agent.name": run.agent if run else None})
        if span.is_recording():
            with safely():
                set_attributes(span, {"gen_ai.tool.call.arguments": captured(arguments(), Place("args", self._name))})
        return span

    def _number_step(self) -> None:
        if run := current_run():
            # The agent span has the conversation id too, but it arrives last, and rules would have to wait for it.
            set_attributes(
                self._span,
                {
                    "trailcheck.run.id": run.id,
                    "trailcheck.step.index": run.next_step(),
                    "gen_ai.conversation.id": run.conversation,
                },
            )
