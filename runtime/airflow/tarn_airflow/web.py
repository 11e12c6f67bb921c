"""Airflow's API server on two sockets: one for its own tasks, and one for the allowed addresses."""

import ipaddress
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from tarn_host import FOLDER, SETTINGS

TASKS_PATH = "/execution/"
HEALTH_PATH = "/api/v2/monitor/health"
ALLOWED = [ipaddress.ip_network(text, strict=False) for text in SETTINGS["allowed"]]

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


def bind(port: int) -> socket.socket:
    """On no more of the machine's addresses than the allowed ones need."""
    if any(network.version == 6 for network in ALLOWED) and socket.has_dualstack_ipv6():
        return socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
    is_local = all(network.is_loopback for network in ALLOWED)
    return socket.create_server(("127.0.0.1" if is_local else "0.0.0.0", port))


def listen() -> socket.socket:
    """On the configured port; or else on the last one, if that is still free."""
    if port := SETTINGS["overrides"].get("api-port"):
        return bind(int(port))
    last = FOLDER / "port"
    try:
        listener = bind(int(last.read_text()))
    except (OSError, ValueError):
        listener = bind(0)
    last.write_text(str(listener.getsockname()[1]))
    return listener


def is_allowed(host: str) -> bool:
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in ALLOWED)


def guarded(application: Application, tasks_port: int) -> Application:
    from starlette.responses import PlainTextResponse

    def admits(scope: dict[str, Any]) -> bool:
        is_for_tasks = scope["path"].startswith(TASKS_PATH)
        if scope["server"] == ("127.0.0.1", tasks_port):
            return bool(is_for_tasks or scope["path"] == HEALTH_PATH)
        return not is_for_tasks and is_allowed(scope["client"][0])

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or admits(scope):
            await application(scope, receive, send)
        else:
            await PlainTextResponse("Your address is not allowed here\n", 403)(scope, receive, send)

    return serve


def main() -> None:
    import uvicorn
    from airflow.api_fastapi.main import app

    tasks, public = (socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:])
    # A header is only the caller's word, so none may stand in for its address.
    options = uvicorn.Config(
        guarded(app, tasks.getsockname()[1]), proxy_headers=False, access_log=False, ws="none"
    )
    uvicorn.Server(options).run([tasks, public])


if __name__ == "__main__":
    main()
