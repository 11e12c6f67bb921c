import sys
import uuid

import pytest
from support.project import Project
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One default server for the tests that need no other."""
    shared = Server(tmp_path_factory.mktemp("server") / "data")
    yield shared
    shared.stop()


@pytest.fixture
def start_server(tmp_path):
    """Starts servers of a test's own: `start_server("--strict", "--test-clock")`."""
    started = []

    def start(*flags):
        started.append(Server(tmp_path / f"data{len(started)}", *flags))
        return started[-1]

    yield start
    for own in started:
        own.kill()


@pytest.fixture
def project(server):
    return Project(server)


def client_options(server, project):
    from google.auth.credentials import AnonymousCredentials

    return {
        "project": project.id,
        "credentials": AnonymousCredentials(),
        "client_options": {"api_endpoint": server.url},
    }


@pytest.fixture(autouse=True, scope="session")
def no_metadata_probes():
    """Keeps Google's libraries from looking for a cloud metadata server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_GCE_CHECK", "true")
        patch.setenv("METADATA_SERVER_DETECTION", "none")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN", raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def no_runtime_installs():
    """Functions run on the tests' own Python and Node."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARN_PYTHON", sys.executable)
        patch.setenv("TARN_NODE", "node")
        yield


@pytest.fixture
def bigquery(server, project):
    """Google's BigQuery client, in `project`."""
    from google.cloud import bigquery

    return bigquery.Client(**client_options(server, project))


@pytest.fixture
def bucket(server, project):
    """A fresh bucket, through Google's Cloud Storage client."""
    from google.cloud import storage

    return storage.Client(**client_options(server, project)).create_bucket(f"b{uuid.uuid4().hex}")
