import pytest
from support.google_tools import enter_tarn_env


@pytest.fixture(autouse=True, scope="module")
def loopback_environment(server):
    """Google's libraries reach the test's server and nothing else."""
    with pytest.MonkeyPatch.context() as patch:
        enter_tarn_env(server, patch)
        yield


@pytest.fixture
def read_client():
    """Google's client, which the environment routes to the server over TLS."""
    from google.cloud import bigquery_storage_v1

    with bigquery_storage_v1.BigQueryReadClient() as client:
        yield client


@pytest.fixture
def write_client():
    from google.cloud import bigquery_storage_v1

    with bigquery_storage_v1.BigQueryWriteClient() as client:
        yield client
