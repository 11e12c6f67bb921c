import os

import pytest
from support.cluster import start_cluster
from support.project import Project
from support.server import Server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """What `tarn cluster up` says of two workers, and the `server` that they belong to.

    With TARN_TEST_CLUSTER, the URL of a cluster on this machine, none is started.
    """
    url = os.environ.get("TARN_TEST_CLUSTER")
    server = Server(tmp_path_factory.mktemp("cluster") / "data", *[f"--cluster={url}"] * bool(url))
    try:
        yield ({"url": url} if url else start_cluster(server)) | {"server": server}
    finally:
        server.stop()


@pytest.fixture
def remote(cluster):
    """A fresh project on the cluster's server."""
    return Project(cluster["server"])
