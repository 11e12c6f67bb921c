"""OpenTofu with Google's provider, from the test environment rather than a registry."""

import shutil
import sys
from pathlib import Path

CONFIGURATION = Path(__file__).parent / "opentofu"
PROVIDERS = Path(sys.prefix, "plugins")


def test_apply_plan_and_destroy(shell, server, project, tmp_path):
    shutil.copytree(CONFIGURATION, tmp_path, dirs_exist_ok=True)
    # A call that has no endpoint of Tarn's ends at the server, which forwards nothing.
    shell.environment |= {"https_proxy": server.url, "CHECKPOINT_DISABLE": "1"}

    def tofu(command, *flags):
        return shell.run("tofu", command, "-no-color", "-parallelism=30", *flags)

    shell.run("tofu", "init", f"-plugin-dir={PROVIDERS}")
    tofu("apply", "-auto-approve")
    tofu("plan", "-detailed-exitcode")
    assert project.rows("SELECT ferries.knots(1.852), SUM(berths) FROM ferries.ports") == [(1, 5)]

    assert "0 added" in tofu("apply", "-auto-approve", "-var=edition=second")
    tofu("plan", "-detailed-exitcode", "-var=edition=second")
    assert project.rows("SELECT late FROM ferries.crossings") == []

    tofu("destroy", "-auto-approve")
    datasets = project.call("GET", "datasets")["datasets"]
    assert [dataset["datasetReference"]["datasetId"] for dataset in datasets] == ["d"]
    assert "items" not in server.call("GET", f"/storage/v1/b?project={project.id}")
