"""Stands in for Google's Functions Framework where that is not installed."""

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterable
from email.message import Message
from types import ModuleType, SimpleNamespace
from typing import Any, cast
from urllib.parse import parse_qsl

Function = Callable[..., Any]
Reply = tuple[bytes, int, dict[str, str]]

_signatures: dict[str, str] = {}


def http(function: Function) -> Function:
    _signatures[function.__name__] = "http"
    return function


def cloud_event(function: Function) -> Function:
    _signatures[function.__name__] = "cloudevent"
    return function


class _Parameters(dict[str, str]):
    """The first value of each name, and all of them through getlist."""

    def __init__(self, text: str) -> None:
        self._pairs = parse_qsl(text, keep_blank_values=True)
        for name, value in self._pairs:
            self.setdefault(name, value)

    def getlist(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]

    def to_dict(self) -> dict[str, str]:
        return dict(self)


class Request:
    """The commonly used part of flask.Request, for a Python without Flask."""

    def __init__(self, environment: dict[str, Any]) -> None:
        self.method: str = environment["REQUEST_METHOD"]
        self.path: str = environment["PATH_INFO"].encode("latin-1").decode(errors="replace")
        self.args = _Parameters(environment["QUERY_STRING"])
        self.data: bytes = environment["wsgi.input"].read()
        self.content_type: str | None = environment.get("CONTENT_TYPE")
        self.headers = Message()
        for key, value in environment.items():
            if key.startswith(("HTTP_", "CONTENT_")):
                self.headers[key.removeprefix("HTTP_").replace("_", "-").title()] = value
        self.mimetype = (self.content_type or "").partition(";")[0].strip().lower()
        self.is_json = self.mimetype.endswith(("/json", "+json"))
        is_form = self.mimetype == "application/x-www-form-urlencoded"
        self.form = _Parameters(self.data.decode(errors="replace") if is_form else "")

    def get_data(self, as_text: bool = False) -> bytes | str:
        return self.data.decode(errors="replace") if as_text else self.data

    def get_json(self, force: bool = False, silent: bool = False) -> Any:
        try:
            if force or self.is_json:
                return json.loads(self.data)
            raise _RefusedError(415, "The request's Content-Type is not application/json")
        except (ValueError, _RefusedError) as error:
            if silent:
                return None
            status = error.status if isinstance(error, _RefusedError) else 400
            raise _RefusedError(status, str(error)) from error

    @property
    def json(self) -> Any:
        return self.get_json()


class _RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class CloudEvent(dict[str, str]):
    """Its attributes by name, and its `data`."""

    def __init__(self, request: Request) -> None:
        headers = ((name.lower(), value) for name, value in request.headers.items())
        super().__init__((name[3:], value) for name, value in headers if name.startswith("ce-"))
        self.data = request.get_json()

    def get_attributes(self) -> dict[str, str]:
        return dict(self)

    def get_data(self) -> Any:
        return self.data


def _reply(result: Any) -> Reply:
    """What a view may return in Flask: a body, perhaps with a status, headers or both."""
    body, *rest = result if isinstance(result, tuple) else (result,)
    status = next((int(str(part)[:3]) for part in rest if isinstance(part, (int, str))), 200)
    headers = {"Content-Type": "text/html; charset=utf-8"}
    if isinstance(body, (dict, list)):
        body, headers = json.dumps(body), {"Content-Type": "application/json"}
    for part in rest:
        if not isinstance(part, (int, str)):
            headers.update((name.title(), str(value)) for name, value in dict(part).items())
    if not isinstance(body, (str, bytes)):
        raise TypeError(f"An HTTP function cannot return a {type(body).__name__}")
    return body.encode() if isinstance(body, str) else body, status, headers


def _call(function: Function, signature: str, request: Request) -> Reply:
    if signature == "http":
        try:
            return _reply(function(request))
        except _RefusedError as error:
            return str(error).encode(), error.status, {"Content-Type": "text/plain"}
    event = CloudEvent(request)
    if signature == "cloudevent":
        function(event)
    else:
        kind = event["type"].rpartition(".")[2].removesuffix("d")
        name = f"projects/_/buckets/{event['bucket']}/{event['subject']}"
        context = SimpleNamespace(
            event_id=event["id"],
            timestamp=event["time"],
            event_type=f"google.storage.object.{kind}",
            resource={"service": "storage.googleapis.com", "name": name, "type": "storage#object"},
        )
        function(event.data, context)
    return _reply("OK")


def _offer_cloud_events() -> None:
    """Lets the code import `cloudevents.http.CloudEvent`, as Google's framework does."""
    if importlib.util.find_spec("cloudevents"):
        return
    for name in ("cloudevents", "cloudevents.http", "cloudevents.http.event"):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(CloudEvent=CloudEvent, __path__=[])


def _flask_application(function: Function) -> Function:
    flask = importlib.import_module("flask")
    application = flask.Flask("main", root_path=os.getcwd())
    methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
    application.view_functions["run"] = lambda **_path: function(flask.request)
    for rule in ("/", "/<path:path>"):
        application.add_url_rule(rule, "run", methods=methods)
    return cast(Function, application)


def create_app(target: str, source: str, signature_type: str) -> Function:
    _offer_cloud_events()
    function = getattr(importlib.import_module(source.removesuffix(".py")), target, None)
    if not callable(function):
        sys.exit(f"File {source} is expected to contain a function named '{target}'")
    signature = _signatures.get(target, signature_type)
    if signature == "http" and importlib.util.find_spec("flask"):
        return _flask_application(function)

    def application(environment: dict[str, Any], start: Function) -> Iterable[bytes]:
        body, status, headers = _call(function, signature, Request(environment))
        start(str(status), list(headers.items()))
        return [body]

    return application
