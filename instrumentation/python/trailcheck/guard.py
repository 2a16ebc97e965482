"""Asks a trailcheck service whether a tool call may run. The rules are the service's; none is judged here."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, ParamSpec, TypedDict, TypeVar

from opentelemetry.trace import format_trace_id

from ._approvals import Answer
from ._call import running_tool
from ._connection import Connection, GuardError, Outage
from ._json_writer import REDACTED, JsonWriter, quote
from ._results import Result, Results
from ._run import current_run
from ._spans import as_attributes, as_text, current_span, log

__all__ = ["Decision", "Finding", "Guard", "GuardError", "Message"]

P = ParamSpec("P")
R = TypeVar("R")
Attributes = Mapping[str, str | int | float | bool]

_MAX_VALUE_LENGTH = 16_777_216


class Message(TypedDict):
    role: Literal["user", "system"]
    content: str


@dataclass(frozen=True)
class Finding:
    ruleset: str
    rule: str
    message: str


@dataclass(frozen=True)
class Decision:
    decision: Literal["allow", "ask", "deny"]
    reason: str | None = None
    """This is written for the model, and is None when the call is allowed."""
    findings: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        """Only `allow` is true, so that `if guard.check(...)` lets nothing else through."""
        return self.decision == "allow"


def _in_thread(method: Callable[P, R]) -> Callable[P, Coroutine[object, object, R]]:
    @functools.wraps(method)
    async def call(*positional: P.args, **keywords: P.kwargs) -> R:
        return await asyncio.to_thread(method, *positional, **keywords)

    return call


class Guard:
    """A client of the guard, for any number of threads and tasks.

    `on_error` is the decision while the service is unreachable, overloaded or slow. A request that it rejects is
    always denied. `service`, `version` and `environment` describe the agent, as the resource of its spans does.

    In each method, `conversation` defaults to the enclosing run's, and `attributes` add to that run's.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        on_error: Literal["deny", "allow"] = "deny",
        timeout_s: float = 5,
        service: str | None = None,
        version: str | None = None,
        environment: str | None = None,
    ) -> None:
        if on_error not in ("deny", "allow"):
            raise ValueError('the guard\'s on_error must be "deny" or "allow"')
        if not timeout_s > 0:
            raise ValueError(f"the guard's timeout_s must be a number of seconds above 0, not {timeout_s}")
        self._connection = Connection(url, token, timeout_s)
        self._results = Results(self._connection)
        self._on_error = on_error
        self._sender = {"service": service, "version": version, "environment": environment}

    def check(
        self,
        *,
        call_id: str,
        tool: str,
        args: object,
        conversation: str | None = None,
        messages: Sequence[Message] | None = None,
        trace: str | None = None,
        agent: str | None = None,
        attributes: Attributes | None = None,
    ) -> Decision:
        """Asks whether a call may run. From then on an allowed call counts against others.

        `messages` are the user's and system messages so far. `trace` says which request this is, and defaults to the
        current span's trace id. `agent` defaults to the enclosing run's.
        """
        conversation = _conversation(conversation)
        run, span = current_run(), current_span().get_span_context()
        agent = agent or (run.agent if run else None)
        fields = {
            **self._reference(conversation, call_id, {**_outermost_agent(agent), **(attributes or {})}),
            "tool": tool,
            "messages": messages,
            "trace": trace or (format_trace_id(span.trace_id) if span.is_valid else None),
            "agent": agent,
        }
        try:
            self._results.send_again(conversation)
            return _decision_in(self._connection.post("check", _body(fields, "args", args)))
        except GuardError as error:
            if self._on_error == "allow" and isinstance(error, Outage):
                log.warning("a call is running unchecked: %s", error)
                return Decision("allow")
            log.warning("a call was refused, because the guard could not check it: %s", error)
            _mark_refused(tool)
            return Decision("deny", f"This call was not run, because the guard could not check it: {error}.")

    def result(
        self,
        *,
        call_id: str,
        result: object = None,
        error: BaseException | str | None = None,
        conversation: str | None = None,
        attributes: Attributes | None = None,
    ) -> None:
        """Says how an allowed call ended. The tool has run by then, so a failure to say it is logged and not raised."""
        conversation = _conversation(conversation)
        fields = self._reference(conversation, call_id, attributes)
        key, value = ("result", result) if error is None else ("error", str(error) or type(error).__name__)
        self._results.send(Result(conversation, _body(fields, key, value), _body(fields, key, REDACTED)))

    def approval(
        self,
        *,
        call_id: str,
        decision: Answer,
        approver: str | None = None,
        conversation: str | None = None,
        attributes: Attributes | None = None,
    ) -> None:
        """Answers an `ask`, or raises `GuardError`. Check the call again afterwards, to ask the other rules again."""
        conversation = _conversation(conversation)
        fields = {**self._reference(conversation, call_id, attributes), "approver": _id(approver)}
        self._results.send_again(conversation)
        self._connection.post("approval", _body(fields, "decision", decision))

    check_async = _in_thread(check)
    result_async = _in_thread(result)
    approval_async = _in_thread(approval)

    def _reference(self, conversation: str, call_id: str, attributes: Attributes | None) -> dict[str, object]:
        run = current_run()
        merged = as_attributes({**(run.attributes if run else {}), **(attributes or {})})
        return {**self._sender, "conversation": conversation, "call_id": _id(call_id), "attributes": merged or None}


def _outermost_agent(agent: str | None) -> Attributes:
    """A sub-agent's call is held to the rules of the outermost agent, whose span the service does not have yet."""
    run = current_run()
    while run and run.outer:
        run = run.outer
    return {"trailcheck.run.agent": run.agent} if run and run.agent != agent else {}


def _mark_refused(tool: str) -> None:
    """The service has no record of this refusal, so it would take the framework's span for a call that ran."""
    running = running_tool()
    if running and running[0] == tool:
        running[1].set_attribute("trailcheck.guard.refused", True)


def _id(given: object) -> str | None:
    return None if given is None else as_text(given)


def _conversation(given: str | None) -> str:
    run = current_run()
    conversation = run.conversation if given is None and run else given
    if conversation is None or conversation == "":
        raise ValueError(
            "the guard needs a conversation id: pass `conversation`, or call it inside a `run` that has one"
        )
    return as_text(conversation)


def _body(fields: Mapping[str, object], key: str, value: object) -> bytes:
    """A value that JSON cannot hold whole is sent as hidden, so that a rule cannot pass on a part of it."""
    others = JsonWriter().write({name: each for name, each in fields.items() if each is not None}).text
    writer = JsonWriter(_MAX_VALUE_LENGTH).write(value)
    return f'{others[:-1]},"{key}":{writer.text if writer.is_whole else quote(REDACTED)}}}'.encode()


def _decision_in(reply: object) -> Decision:
    match reply:
        case {"decision": "allow", "findings": list(findings)}:
            return Decision("allow", None, _findings_in(findings))
        case {"decision": "ask" | "deny" as decision, "reason": str(reason), "findings": list(findings)}:
            return Decision(decision, reason, _findings_in(findings))
    raise GuardError("the answer is not a decision, so the url may not be a trailcheck service's")


def _findings_in(findings: list[Mapping[str, str]]) -> tuple[Finding, ...]:
    return tuple(Finding(each["ruleset"], each["rule"], each["message"]) for each in findings)
