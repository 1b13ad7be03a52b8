"""Checks the proxy and certificate settings, and gives advice when a connection fails."""

import os
import re
import ssl
from pathlib import Path

import httpx2

from eyesets._errors import refusal
from eyesets._text import quoted


def check_network_settings() -> None:
    for name, address in _proxies().items():
        try:
            httpx2.Proxy(address if "://" in address else f"http://{address}")
        except (ValueError, httpx2.InvalidURL):
            cause = f"is {_shown(address)}, which is not a usable proxy address."
            remedy = "Write it as socks5://HOST:PORT or http://HOST:PORT, or unset it."
            raise refusal("bad-setting", name, cause, remedy) from None
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=file)
        except OSError as error:
            cause = f"is {quoted(file)}, which cannot be read as PEM certificates"
            cause += f" ({error.strerror})."
            raise refusal("bad-setting", "SSL_CERT_FILE", cause, "Correct or unset it.") from None
    elif (folder := os.environ.get("SSL_CERT_DIR")) and not any(
        Path(part).is_dir() for part in folder.split(os.pathsep)
    ):
        cause = f"is {quoted(folder)}, which is not a folder."
        raise refusal("bad-setting", "SSL_CERT_DIR", cause, "Correct or unset it.")


def connection_advice(error: BaseException) -> str:
    """Return a sentence that says what to check after a connection has failed."""
    if "certificate" in str(error).lower():
        return "If your network inspects TLS, set SSL_CERT_FILE to the network's CA certificate."
    if proxies := _proxies():
        settings = ", ".join(f"{name}={_shown(address)}" for name, address in proxies.items())
        return f"Check the connection, and the proxy that is set: {settings}."
    return "Check the connection."


def _proxies() -> dict[str, str]:
    wanted = ("all_proxy", "https_proxy", "http_proxy")
    return {name: value for name, value in os.environ.items() if name.lower() in wanted and value}


def _shown(address: str) -> str:
    """Return the proxy address in quotes, without its user name and password."""
    return quoted(re.sub(r"^(\w+://)?.*@", r"\1", address))
