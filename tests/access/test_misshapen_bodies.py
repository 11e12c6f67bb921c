"""Each JSON body of the route table, with one part at a time of the wrong type."""

import json

import pytest
from support.route_table import OWNER, SERVICES, Members, Rows


def misshapen(value):
    """Copies of a JSON value, each with one part of it of another type."""
    parts = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, part in parts:
        deeper = misshapen(part) if isinstance(part, dict | list) else []
        for wrong in [None, -1.5, "", [7], {"x": [None]}, *deeper]:
            changed = value.copy()
            changed[key] = wrong
            yield changed


class Recorder(Rows):
    """Keeps each row's body, and deletes nothing, so that what it names is still there."""

    def __init__(self, members):
        super().__init__(members)
        self.bodies = []

    def __call__(self, method, route, role, body=None, query="", status=None, headers=None):
        if isinstance(body, dict) and body:
            self.bodies.append((method, f"{self.path(route)}?{query}", body))
        return super().__call__(method, route, role, body, query, status, headers)

    def check(self, method, route, role, send, status=None):
        return b"" if method == "DELETE" else send(role)[1]


@pytest.mark.parametrize("service", SERVICES)
def test_none_is_an_internal_error(start_server, service):
    members = Members(start_server("--test-clock"))
    faults = []
    for method, path, body in Recorder(members).walk(service).bodies:
        for wrong in misshapen(body):
            text = json.dumps(wrong)
            status, _, reply = members.server.request(method, path, text, members.headers(OWNER))
            if status == 500:
                faults.append(f"{method} {path} {text}: {reply}")
    assert not faults, "\n".join(faults)
