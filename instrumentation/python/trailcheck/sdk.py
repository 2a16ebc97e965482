"""OpenTelemetry in one line, for an app that has no SDK of its own. It needs the extra `trailcheck[sdk]`."""

import os
import secrets
from pathlib import Path
from typing import cast

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

__all__ = ["start"]

# The SDK's default of five seconds would be most of the time from a forbidden call to its alert.
_EXPORT_DELAY_MS = 500

# This holds the files that spans already go to, and None for the service.
_destinations: set[Path | None] = set()


class _UnseededIds(IdGenerator):
    """The SDK's own ids come from `random`, so after `random.seed` two runs would share theirs and be read as one."""

    def generate_span_id(self) -> int:
        return secrets.randbits(64) or 1

    def generate_trace_id(self) -> int:
        return secrets.randbits(128) or 1


def start(
    service: str,
    *,
    version: str | None = None,
    environment: str | None = None,
    file: str | os.PathLike[str] | None = None,
) -> TracerProvider:
    """Starts tracing. Spans go by OTLP/HTTP to `localhost:4318`, unless the `OTEL_*` variables say otherwise.

    With `file`, they are appended to that file instead, for `trailcheck grade` to read. If the app or its framework
    has already set up the SDK, its provider is kept, with its names, and gains this exporter. Calling it again
    adds an exporter only for a new destination.
    """
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        names = {
            "service.name": os.environ.get("OTEL_SERVICE_NAME") or service,
            "service.version": version,
            "deployment.environment.name": environment,
        }
        resource = Resource.create({key: name for key, name in names.items() if name})
        trace.set_tracer_provider(TracerProvider(resource=resource, id_generator=_UnseededIds()))
    # Logfire's provider is no `TracerProvider`, but it has the same methods.
    provider = cast("TracerProvider", trace.get_tracer_provider())
    if not hasattr(provider, "add_span_processor"):
        raise RuntimeError(
            f"the tracer provider is already set to a {type(provider).__name__}, which takes no exporter"
        )
    path = None if file is None else Path(file).resolve()
    if path not in _destinations:
        provider.add_span_processor(_to_service() if path is None else _to_file(path))
        _destinations.add(path)
    return provider


def _to_service() -> SpanProcessor:
    delay_ms = None if "OTEL_BSP_SCHEDULE_DELAY" in os.environ else _EXPORT_DELAY_MS
    return BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=delay_ms)


def _to_file(path: Path) -> SpanProcessor:
    """Each span is one write of one line, so several processes can share the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    out = path.open("a", encoding="utf-8")
    return SimpleSpanProcessor(ConsoleSpanExporter(out=out, formatter=lambda span: span.to_json(indent=None) + "\n"))
