"""Trace ids that config/collector/load-balancing.yaml can route by conversation."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

CONVERSATION = context.create_key("conversation")
MARK = "7c7c7c7c"


class ConversationIdGenerator(RandomIdGenerator):
    """Give this to the SDK: `TracerProvider(id_generator=ConversationIdGenerator())`."""

    def generate_trace_id(self) -> int:
        conversation = context.get_value(CONVERSATION)
        if not isinstance(conversation, str):
            return super().generate_trace_id()
        digest = hashlib.sha256(conversation.encode()).hexdigest()[:4]
        # The start stays random for people who read ids, and the last seven bytes for samplers.
        return int(secrets.token_hex(3) + MARK + digest + secrets.token_hex(7), 16)


@contextmanager
def in_conversation(conversation: str) -> Iterator[None]:
    """Spans that start inside are in a new trace, which goes where the conversation's other traces go."""
    without_parent = trace.set_span_in_context(trace.INVALID_SPAN)
    token = context.attach(context.set_value(CONVERSATION, conversation, without_parent))
    try:
        yield
    finally:
        context.detach(token)
