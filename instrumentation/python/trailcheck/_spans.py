"""What all the wrappers do with spans."""

import logging
import numbers
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal

from opentelemetry import context, trace

from ._capture import Place, captured, unquoted
from ._json_writer import unwrap

log = logging.getLogger("trailcheck")


def current_span() -> trace.Span:
    """Gives the innermost open span. OpenInference never makes its LangChain spans current, so it is asked too."""
    span = trace.get_current_span()
    if instrumentor := sys.modules.get("openinference.instrumentation.langchain"):
        with safely():
            other: trace.Span | None = instrumentor.get_current_span()
            if other and getattr(other, "start_time", 0) > getattr(span, "start_time", 0):
                return other
    return span


def start_span(name: str, attributes: Mapping[str, object]) -> trace.Span:
    """Follows the global provider, which may be set after this module loads."""
    parent = trace.set_span_in_context(current_span())
    return trace.get_tracer("trailcheck").start_span(as_text(name), parent, attributes=as_attributes(attributes))


def set_attributes(span: trace.Span, attributes: Mapping[str, object]) -> None:
    span.set_attributes(as_attributes(attributes))


def as_attributes(attributes: Mapping[str, object]) -> dict[str, str | bool | int | float]:
    """The SDK drops a value of any other type, and an approval that lost its call id would cover every call."""
    return {key: _as_attribute(unwrap(value)) for key, value in attributes.items() if value is not None}


def _as_attribute(value: object) -> str | bool | int | float:
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**63 else str(value)
    return float(value) if isinstance(value, numbers.Real | Decimal) else as_text(value)


def as_text(value: object) -> str:
    """A lone surrogate has no UTF-8, and would make the exporter drop the attribute, or its whole batch."""
    return str(unwrap(value)).encode(errors="backslashreplace").decode()


@contextmanager
def safely() -> Iterator[None]:
    """Runs recording code. An error in it goes to the log, and never reaches the agent."""
    try:
        yield
    except Exception:
        log.warning("trailcheck could not record part of a run", exc_info=True)


@contextmanager
def within(inner: context.Context) -> Iterator[None]:
    token = context.attach(inner)
    try:
        yield
    finally:
        context.detach(token)


def record_error(span: trace.Span, error: BaseException, name: str) -> None:
    """Leaves out the traceback, whose paths and values no mask would see."""
    text = None
    with safely():
        content = captured(str(error), Place("error", name))
        # An error text is never read as JSON, so a truncated one drops the opening bracket that marks it.
        text = content and as_text(re.sub(r'(?s)^\["(.*?)"?…$', r"\1…", unquoted(content)))
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(trace.StatusCode.ERROR, text)
