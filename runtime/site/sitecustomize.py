"""Keeps an engine's Python processes, which all import this as they start, away from Google.

The variables of `tarn env` move the clients that Tarn serves. Any other client of Google's would
still call production, so the names of its hosts do not resolve. This prevents accidents; it does
not confine code that means to get out.
"""

import socket
from typing import Any

GOOGLE_DOMAINS = (".googleapis.com", ".accounts.google.com", ".metadata.google.internal")
METADATA_HOSTS = ("metadata", "169.254.169.254")
resolve = socket.getaddrinfo


def is_googles(host: str) -> bool:
    name = host.lower().rstrip(".")
    return name in METADATA_HOSTS or f".{name}".endswith(GOOGLE_DOMAINS)


def resolve_unless_googles(host: bytes | str | None, *arguments: Any, **options: Any) -> Any:
    name = host.decode(errors="replace") if isinstance(host, bytes) else host or ""
    if is_googles(name):
        raise socket.gaierror(socket.EAI_NONAME, f"Code that Tarn runs may not call {name}")
    return resolve(host, *arguments, **options)


socket.getaddrinfo = resolve_unless_googles
