"""Posts JSON to the guard's routes."""

import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlsplit

_MAX_REPLY_BYTES = 4_194_304
# A larger request may itself be why the service hung up or was slow.
_ORDINARY_REQUEST_BYTES = 1_048_576
# These say that the service, or a proxy in front of it, can take no request now. A 500 may be this request's doing.
_UNAVAILABLE_STATUSES = (429, 502, 503, 504)


class GuardError(Exception):
    """The service did not take a request."""


class Outage(GuardError):
    """The service is down, overloaded or slow, whatever it is asked. Asking again later may work."""


class Connection:
    """Uses no proxy and follows no redirect, so the token goes to `url` alone. It is safe across threads and forks."""

    def __init__(self, url: str, token: str | None, timeout_s: float) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("the guard's url must be the service's, such as http://127.0.0.1:4318")
        if self._url.username or self._url.password:
            raise ValueError("give the guard's token apart from its url")
        self._token = token and token.strip()
        if self._token and not re.fullmatch("[!-~]+", self._token):
            raise ValueError("the guard's token holds a character that no token has")
        self._timeout_s = timeout_s

    def post(self, route: str, body: bytes) -> object:
        """Gives the reply's JSON, if it has any."""
        status, text = self._send(route, body)
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        if 200 <= status < 300:
            return reply
        failure = Outage if status in _UNAVAILABLE_STATUSES else GuardError
        raise failure(f"the service answered with status {status}{self._explanation(status, reply)}")

    def _explanation(self, status: int, reply: object) -> str:
        if status == 401:
            return ": it refused the token" if self._token else ": it needs its ingest token"
        if status < 400:
            return ": redirects are not followed"
        message = reply.get("message") if isinstance(reply, dict) else None
        if not isinstance(message, str):
            return ""
        return f": {(message.replace(self._token, '[token]') if self._token else message)[:300]}"

    def _send(self, route: str, body: bytes) -> tuple[int, bytes]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        headers = {"content-type": "application/json"}
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        failure: type[GuardError] = Outage
        try:
            with closing(kind(self._url.netloc, timeout=self._timeout_s)) as connection:
                connection.connect()
                failure = Outage if len(body) <= _ORDINARY_REQUEST_BYTES else GuardError
                connection.request("POST", f"{self._url.path.rstrip('/')}/api/v1/guard/{route}", body, headers)
                response = connection.getresponse()
                return response.status, response.read(_MAX_REPLY_BYTES)
        except TimeoutError as error:
            raise failure("the service did not answer in time") from error
        except (OSError, http.client.HTTPException) as error:
            raise failure(f"the service cannot be reached ({type(error).__name__})") from error
