"""OpenTelemetry in one line, for an app that has no SDK of its own. It needs the extra `trailcheck[sdk]`."""

import os
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SimpleSpanProcessor

__all__ = ["start"]

# The SDK's default of five seconds would be most of the time from a forbidden call to its alert.
_EXPORT_DELAY_MS = 500


def start(
    service: str,
    *,
    version: str | None = None,
    environment: str | None = None,
    file: str | os.PathLike[str] | None = None,
) -> TracerProvider:
    """Starts tracing. Spans go by OTLP/HTTP to `localhost:4318`, unless the `OTEL_*` variables say otherwise.

    With `file`, they are appended to that file instead, for `trailcheck grade` to read. If the app or its framework
    has already set up the SDK, its provider is kept, with its names, and gains this exporter.
    """
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        names = {
            "service.name": os.environ.get("OTEL_SERVICE_NAME") or service,
            "service.version": version,
            "deployment.environment.name": environment,
        }
        provider = TracerProvider(resource=Resource.create({key: name for key, name in names.items() if name}))
        trace.set_tracer_provider(provider)
    provider.add_span_processor(_to_service() if file is None else _to_file(Path(file)))
    return provider


def _to_service() -> SpanProcessor:
    delay_ms = None if "OTEL_BSP_SCHEDULE_DELAY" in os.environ else _EXPORT_DELAY_MS
    return BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=delay_ms)


def _to_file(path: Path) -> SpanProcessor:
    """Each span is one write of one line, so several processes can share the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    out = path.open("a", encoding="utf-8")
    return SimpleSpanProcessor(ConsoleSpanExporter(out=out, formatter=lambda span: span.to_json(indent=None) + "\n"))
