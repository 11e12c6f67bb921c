"""Governance as an administrator sets it up: with gcloud."""

from support.google_tools import Shell


def test_a_folders_grant_reaches_an_impersonated_account(server, project, tmp_path):
    shell = Shell(server, tmp_path, "--project", project.id)

    def gcloud(*arguments):
        return shell.run("gcloud", "--quiet", *arguments).strip()

    folders = ["resource-manager", "folders"]
    folder = gcloud(
        *folders, "create", "--display-name=stores", "--organization=1", "--format=value(name)"
    )
    folder_id, child = folder.removeprefix("folders/"), f"{project.id}-child"
    gcloud("projects", "create", child, "--folder", folder_id, "--no-enable-cloud-apis")
    server.call("POST", f"/storage/v1/b?project={child}", {"name": child})
    account = gcloud("iam", "service-accounts", "create", "stocktaker", "--format=value(email)")
    listing = ["storage", "ls", "--project", child, "--impersonate-service-account", account]
    assert "storage.buckets.list" in shell.attempt("gcloud", *listing).stderr
    gcloud(
        *folders,
        "add-iam-policy-binding",
        folder_id,
        "--role=roles/viewer",
        f"--member=serviceAccount:{account}",
    )
    assert gcloud(*listing) == f"gs://{child}/"
