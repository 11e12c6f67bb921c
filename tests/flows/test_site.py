"""The guard in engines' Python processes, over a resolver that resolves nothing."""

import runpy
import socket

import pytest
from support.server import ROOT


def test_only_googles_names_are_refused(monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, _port: asked.append(host))
    guard = runpy.run_path(str(ROOT / "runtime/site/sitecustomize.py"))
    assert guard["resolve"] is not socket.getaddrinfo
    for host in ("any.googleapis.com", b"ANY.GoogleAPIs.com.", "metadata"):
        with pytest.raises(socket.gaierror, match="may not call"):
            socket.getaddrinfo(host, 1)
    others = ["127.0.0.1", "googleapis.com.test", "metadata.test", None]
    for host in others:
        socket.getaddrinfo(host, 1)
    assert asked == others
