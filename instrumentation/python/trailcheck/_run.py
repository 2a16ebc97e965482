"""Records one request to an agent."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

from opentelemetry import context, trace

from ._capture import Place, captured, message
from ._spans import record_error, safely, set_attributes, start_span, within

_RUN_KEY = context.create_key("trailcheck.run")


@dataclass
class Run:
    """Set these before the `with` block ends."""

    answer: object = None
    """What the agent answered: text, or plain data."""
    reward: float | None = None
    """The run's score, 1 being success."""


@dataclass
class RunState:
    id: str
    agent: str
    conversation: str | None
    step_count: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def next_step(self) -> int:
        with self._lock:
            self.step_count += 1
            return self.step_count - 1


def current_run() -> RunState | None:
    return cast("RunState | None", context.get_value(_RUN_KEY))


@contextmanager
def run(
    agent: str,
    *,
    conversation: str | None = None,
    input: object = None,
    version: str | None = None,
    workspace: str | None = None,
    case: str | int | None = None,
    trial: int | None = None,
) -> Iterator[Run]:
    """Records the `with` block as one request to an agent, in plain and in async code.

    Runs that share a `conversation` are graded together, and a nested run inherits it. `input` is what the user said.
    `workspace` is the folder that a coding agent works in. `case` and `trial` say which attempt at which evaluation
    case this is.
    """
    outer = current_run()
    if conversation is None and outer:
        conversation = outer.conversation
    conversation = None if conversation is None else str(conversation)
    span = start_span(
        f"invoke_agent {agent}",
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": agent,
            "gen_ai.agent.version": version,
            "gen_ai.conversation.id": conversation,
            "trailcheck.workspace": workspace,
            "trailcheck.case.id": None if case is None else str(case),
            "trailcheck.trial": trial,
        },
    )
    state = RunState(trace.format_span_id(span.get_span_context().span_id), agent, conversation)
    result = Run()
    if span.is_recording() and input is not None and (said := captured(input, Place("input", agent))):
        span.set_attribute("gen_ai.input.messages", message("user", said))
    try:
        with within(context.set_value(_RUN_KEY, state, trace.set_span_in_context(span))):
            yield result
    except BaseException as error:
        record_error(span, error, agent)
        raise
    finally:
        with safely():
            _record_end(span, state, result)
        span.end()


def _record_end(span: trace.Span, state: RunState, result: Run) -> None:
    if not span.is_recording():
        return
    answer = None if result.answer is None else captured(result.answer, Place("output", state.agent))
    set_attributes(
        span,
        {
            "trailcheck.step.count": state.step_count,
            "trailcheck.reward": result.reward,
            "gen_ai.output.messages": answer and message("assistant", answer),
        },
    )
