"""Records an AI agent's runs, tool calls, effects and approvals as OpenTelemetry spans, for trailcheck to grade."""

from ._approvals import record_approval
from ._capture import Place, set_capture
from ._effects import record_effect
from ._run import Run, run
from ._tool import tool

__all__ = ["Place", "Run", "record_approval", "record_effect", "run", "set_capture", "tool"]
