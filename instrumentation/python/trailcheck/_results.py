"""Tells the guard how calls ended.

The model may already have read a result that the guard missed. So a result that cannot be delivered is kept, and its
conversation's checks fail as it did until it gets through.
"""

import threading
from dataclasses import dataclass

from ._connection import Connection, GuardError, Outage
from ._spans import log

# Past this, the oldest results are given up. Their calls stay open, so no rule takes them to have succeeded.
_MAX_UNDELIVERED_BYTES = 33_554_432


@dataclass(frozen=True, eq=False)
class Result:
    conversation: str
    body: bytes
    without_content: bytes


class Results:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._undelivered: dict[str, list[Result]] = {}
        self._size_bytes = 0
        self._lock = threading.Lock()

    def send(self, result: Result) -> None:
        try:
            self._post(result)
        except Outage as error:
            log.warning("the guard has not been told a call's result: %s", error)
            self._keep(result)

    def send_again(self, conversation: str) -> None:
        """Raises `Outage` unless the service then has all of the conversation's results. It counts a repeat once."""
        with self._lock:
            waiting = list(self._undelivered.get(conversation, ()))
        for result in waiting:
            self._post(result)
            with self._lock:
                self._remove(result)

    def _post(self, result: Result) -> None:
        # The content may be what the service rejects, and it can still learn how the call ended.
        for body in (result.body, result.without_content):
            try:
                self._connection.post("result", body)
                return
            except Outage:
                raise
            except GuardError as error:
                log.warning("the guard was not told a call's result: %s", error)

    def _keep(self, result: Result) -> None:
        with self._lock:
            while self._size_bytes > _MAX_UNDELIVERED_BYTES:
                self._remove(next(iter(self._undelivered.values()))[0])
                log.warning("a result that the guard could not be told was given up, to bound memory")
            self._undelivered.setdefault(result.conversation, []).append(result)
            self._size_bytes += len(result.body)

    def _remove(self, result: Result) -> None:
        waiting = self._undelivered.get(result.conversation, [])
        if result in waiting:
            waiting.remove(result)
            self._size_bytes -= len(result.body)
            if not waiting:
                del self._undelivered[result.conversation]
