"""Retries calls to the Hub, and turns their failures into plain messages."""

import time
from collections.abc import Callable
from typing import TypeVar

import httpx2
from huggingface_hub.errors import HfHubHTTPError

from eyesets._console import log
from eyesets._errors import EyesetsError
from eyesets._text import printable

T = TypeVar("T")

_RETRY_WAITS = (1.0, 2.0, 4.0, 8.0)
_LONGEST_WAIT = 300.0
_RERUN = "The published version is unchanged, and running this again sends only what is missing."


class HubError(EyesetsError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


def call(action: Callable[[], T], repo_id: str, token: str) -> T:
    waits = iter(_RETRY_WAITS)
    while True:
        try:
            return action()
        except EyesetsError:
            raise
        except (OSError, RuntimeError, ValueError, httpx2.HTTPError) as error:
            cause = _root(error)
            response = cause.response if isinstance(cause, HfHubHTTPError) else None
            status = None if response is None else response.status_code
            is_passing = isinstance(cause, httpx2.TransportError) or (
                status is not None and (status in (408, 429) or status >= 500)
            )
            asked = "" if response is None else response.headers.get("Retry-After", "")
            wait = next(waits, None) if is_passing else None
            if wait is None or (asked.isdecimal() and int(asked) > _LONGEST_WAIT):
                # Not chained: a traceback could show the request's headers.
                raise HubError(_explain(cause, status, repo_id, token), status) from None
            wait = int(asked) if asked.isdecimal() else wait
            log.warning("The Hub failed (%s); trying again in %g s.", status or "no answer", wait)
            time.sleep(wait)


def _root(error: BaseException) -> BaseException:
    """The client wraps the failure of an upload or a download in errors of its own."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, HfHubHTTPError | httpx2.TransportError):
            return cause
        cause = cause.__cause__
    return error


def _explain(error: BaseException, status: int | None, repo_id: str, token: str) -> str:
    words = str(getattr(error, "server_message", None) or error).replace(token, "<token>")
    said = printable(words.strip())[:300]
    if status == 401:
        return "The Hub does not accept your token. Run `hf auth login` with a write token."
    if status in (402, 403):
        return (
            f"The Hub refuses to let you write to {repo_id} ({said}). Check the name, your storage "
            "quota, and that the token may write there."
        )
    if status in (409, 412):
        return (
            f"Someone else committed to {repo_id} in the meantime, so nothing was overwritten. "
            "Look at their commit, then run this again."
        )
    if status == 429:
        return f"The Hub's rate limit was reached. Wait a few minutes. {_RERUN}"
    if isinstance(error, httpx2.TransportError):
        return f"The Hub cannot be reached ({said}). Check the connection. {_RERUN}"
    kind = "a server error" if status and status >= 500 else "an error"
    cause = f"HTTP {status}: {said}" if status else said
    return f"Publishing to {repo_id} ended in {kind} ({cause}). {_RERUN}"
