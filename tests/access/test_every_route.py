"""Every route and RPC, as no one, as a member with no role, and with the least role that suffices.

The table is in `rows/`, a file for each service. A role is the least if no predefined role with
only some of its permissions is let in.
"""

from functools import cache

import pytest
from google.cloud.bigquery_storage_v1.services import big_query_read, big_query_write
from support.route_table import SERVICES, Members, Rows
from support.server import Server


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("routes") / "data", "--test-clock")
    yield Members(server)
    server.stop()


@cache
def walk(members, service):
    return Rows(members).walk(service)


@pytest.mark.parametrize("service", SERVICES)
def test_the_least_role_is_needed_and_suffices(members, service):
    faults = walk(members, service).faults
    assert not faults, "\n".join(faults)


def rpcs():
    """Those that Google's clients can make."""
    for service in (big_query_read.BigQueryReadClient, big_query_write.BigQueryWriteClient):
        transport = service.get_transport_class("grpc").__base__
        names = [name for name, member in vars(transport).items() if isinstance(member, property)]
        yield from set(names) - {"host", "kind"}


def test_every_route_has_a_row(members):
    routes = members.server.call("GET", "/tarn/v1/routes")["routes"]
    served = {(route["method"], route["path"]) for route in routes}
    served |= {("RPC", name) for name in rpcs()}
    sent = set().union(*(walk(members, service).sent for service in SERVICES))
    assert sorted(served - sent) == []
    assert sorted(sent - served) == []
