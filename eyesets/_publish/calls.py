"""Retries calls to the Hub, and turns their failures into plain messages."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Self, TypeVar

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError
from socksio import SOCKSError

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._network import connection_advice
from eyesets._text import printable

T = TypeVar("T")

_http = import_module("httpx" if huggingface_hub.__version__.startswith("1.") else "httpx2")
_RETRY_WAITS = (1.0, 2.0, 4.0, 8.0)
_LONGEST_WAIT = 300
UNCHANGED = "The published version is unchanged, and running this again sends only what is missing."


class HubError(EyesetsError):
    def __init__(self, cause: str, status: int | None, state: str = UNCHANGED) -> None:
        super().__init__(f"{cause} {state}")
        self.cause, self.status = cause, status


@dataclass(frozen=True)
class _Failure:
    error: BaseException
    status: int | None
    wait: int | None = None
    """The seconds that the Hub asked for."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        # The client wraps the failure of an upload or a download in errors of its own.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, HfHubHTTPError | _http.TransportError):
            cause = cause.__cause__
        if isinstance(cause, HfHubHTTPError):
            headers = cause.response.headers
            window = re.search(r"\br=0;\s*t=(\d+)", headers.get("RateLimit", ""))
            asked = window[1] if window else headers.get("Retry-After", "")
            return cls(cause, cause.response.status_code, int(asked) if asked.isdecimal() else None)
        if isinstance(error, json.JSONDecodeError):
            return cls(ValueError("a page came in place of its answer"), 502)
        # Xet has the status only in the words of a plain ConnectionError.
        status = re.search(r"status[^(]*\((\d{3}) ", str(error))
        return cls(cause or error, int(status[1]) if status else None)

    @property
    def is_unreachable(self) -> bool:
        return self.status is None and isinstance(
            self.error, _http.TransportError | ConnectionError | SOCKSError
        )

    @property
    def may_pass(self) -> bool:
        if self.status is None:
            return self.is_unreachable
        return (self.status in (408, 429) or self.status >= 500) and (
            self.wait or 0
        ) <= _LONGEST_WAIT

    def explained(self, repo_id: str, token: str) -> str:
        words = str(getattr(self.error, "server_message", None) or self.error)
        said, status = printable(words.replace(token, "<token>").strip())[:300], self.status
        if status == 401:
            return "The Hub does not accept your token. Run `hf auth login` with a write token."
        if status in (402, 403):
            return (
                f"The Hub refuses to let you write to {repo_id} ({said}). Check the name, your "
                "storage quota, and that the token may write there."
            )
        if status in (409, 412):
            return (
                f"Someone else committed to {repo_id} in the meantime, so nothing was overwritten. "
                "Look at their commit first."
            )
        if status == 429:
            how_long = f"{self.wait} s" if self.wait else "five minutes"
            return f"The Hub's rate limit was reached. Wait {how_long}."
        if self.is_unreachable:
            return f"The Hub cannot be reached ({said}). {connection_advice(self.error)}"
        kind = "a server error" if status and status >= 500 else "an error"
        cause = f"HTTP {status}: {said}" if status else said
        return f"Publishing to {repo_id} ended in {kind} ({cause})."


def call(action: Callable[[], T], repo_id: str, token: str, *, retry: bool = True) -> T:
    waits = iter(_RETRY_WAITS if retry else ())
    while True:
        try:
            return action()
        except EyesetsError:
            raise
        except (OSError, RuntimeError, ValueError, SOCKSError, _http.HTTPError) as error:
            failure = _Failure.of(error)
        wait = next(waits, None) if failure.may_pass else None
        if wait is None:
            # Not chained: a traceback could show the request's headers.
            raise HubError(failure.explained(repo_id, token), failure.status)
        wait = wait if failure.wait is None else failure.wait
        if failure.status == 429:
            log.warning("The Hub's rate limit was reached; waiting %g s.", wait)
        else:
            log.warning(
                "The Hub failed (%s); trying again in %g s.", failure.status or "no answer", wait
            )
        time.sleep(wait)
