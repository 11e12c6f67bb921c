import pytest
from support.google_tools import enter_tarn_env


@pytest.fixture(autouse=True, scope="module")
def loopback_environment(server):
    """Google's libraries reach the test's server and nothing else."""
    with pytest.MonkeyPatch.context() as patch:
        enter_tarn_env(server, patch)
        yield
