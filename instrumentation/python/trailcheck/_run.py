"""Records one request to an agent."""

import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import cast

from opentelemetry import context, trace

from ._capture import Place, captured, message
from ._spans import as_text, log, record_error, safely, set_attributes, start_span

_RUN_KEY = context.create_key("trailcheck.run")


@dataclass
class Run:
    """Set these before the `with` block ends."""

    answer: object = None
    """What the agent answered: text, or plain data."""
    reward: float | Decimal | None = None
    """The run's score, 1 being success."""


@dataclass(eq=False)
class RunState:
    id: str
    agent: str
    conversation: str | None
    attributes: Mapping[str, object]
    outer: "RunState | None"
    step_count: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def next_step(self) -> int:
        with self._lock:
            self.step_count += 1
            return self.step_count - 1


def current_run() -> RunState | None:
    return cast("RunState | None", context.get_value(_RUN_KEY))


def run(
    agent: str,
    *,
    conversation: str | None = None,
    input: object = None,
    version: str | None = None,
    workspace: str | None = None,
    case: str | int | None = None,
    trial: int | None = None,
    attributes: Mapping[str, object] | None = None,
) -> "AbstractContextManager[Run, None]":
    """Records the `with` block as one request to an agent, in plain and in async code.

    Runs that share a `conversation` are graded together, and a nested run inherits it. `input` is what the user said.
    `workspace` is the folder that a coding agent works in. `case` and `trial` say which attempt at which evaluation
    case this is. `attributes`, such as a tenant's id, go on the run's span and to the guard with each request in it.
    """
    shared = {**(attributes or {}), **({"trailcheck.workspace": workspace} if workspace else {})}
    own = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": agent,
        "gen_ai.agent.version": version,
        "trailcheck.case.id": None if case is None else as_text(case),
        "trailcheck.trial": trial,
    }
    return _Recording(agent, conversation, input, shared, own)


@dataclass
class _Recording:
    """`contextmanager` would make this a decorator too, which ends the run before an async function has begun."""

    agent: str
    conversation: object
    input: object
    shared: Mapping[str, object]
    own: Mapping[str, object]

    def __enter__(self) -> Run:
        outer = current_run()
        inherited = outer.conversation if outer else None
        conversation = inherited if self.conversation is None else as_text(self.conversation)
        attributes = {**self.shared, **self.own, "gen_ai.conversation.id": conversation}
        span = self._span = start_span(f"invoke_agent {self.agent}", attributes)
        if (
            span.is_recording()
            and self.input is not None
            and (said := captured(self.input, Place("input", self.agent)))
        ):
            span.set_attribute("gen_ai.input.messages", message("user", said))
        run_id = trace.format_span_id(span.get_span_context().span_id)
        shared = {**(outer.attributes if outer else {}), **self.shared}
        self._state = RunState(run_id, self.agent, conversation, shared, outer)
        self._result = Run()
        self._token = context.attach(context.set_value(_RUN_KEY, self._state, trace.set_span_in_context(span)))
        return self._result

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        # A generator that was left unfinished inside the block may have left its own run on top of this one.
        current = current_run()
        while current and current is not self._state:
            current = current.outer
        if current:
            context.detach(self._token)
        elif not isinstance(error, GeneratorExit):
            # A generator was resumed in another context, so its later calls were outside the run. Counting a step that
            # never comes gives the run the gap `missing_steps`, and so it cannot pass on the calls that it did see.
            self._state.next_step()
            log.warning(
                "the run of %s lost its context at a yield: read its generator in one task or thread", self.agent
            )
        if error is not None:
            record_error(self._span, error, self.agent)
        with safely():
            _record_end(self._span, self._state, self._result)
        self._span.end()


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
