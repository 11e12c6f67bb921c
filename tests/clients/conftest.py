import pytest
from support.google_tools import Shell


@pytest.fixture
def shell(server, project, tmp_path):
    """A shell that `tarn env` has pointed at the test's project."""
    return Shell(server, tmp_path, "--project", project.id)
