"""What all the wrappers do with spans."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.util.types import AttributeValue

from ._capture import Place, captured, unquoted

log = logging.getLogger("trailcheck")


def start_span(name: str, attributes: Mapping[str, AttributeValue | None]) -> trace.Span:
    """Follows the global provider, which may be set after this module loads."""
    return trace.get_tracer("trailcheck").start_span(name, attributes=_given(attributes))


def set_attributes(span: trace.Span, attributes: Mapping[str, AttributeValue | None]) -> None:
    span.set_attributes(_given(attributes))


def _given(attributes: Mapping[str, AttributeValue | None]) -> dict[str, AttributeValue]:
    return {key: value for key, value in attributes.items() if value is not None}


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
        text = content and re.sub(r'(?s)^\["(.*?)"?…$', r"\1…", unquoted(content)).encode(errors="replace").decode()
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(trace.StatusCode.ERROR, text)
