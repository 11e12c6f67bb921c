"""Functions that changes to objects trigger."""

import json
import threading
from pathlib import Path

import pytest

ON_UPLOAD = ("--trigger-bucket", "inbox")
ECHO = """
    import json
    import functions_framework

    @functions_framework.cloud_event
    def main(event):
        print("seen", json.dumps([event["type"], event["subject"], event.data]))
"""


def seen(site):
    return [json.loads(line[5:]) for line in site.lines() if line.startswith("seen ")]


def test_an_upload_is_told_as_a_cloud_event(site):
    site.upload("before")
    site.deploy(ECHO, *ON_UPLOAD)
    site.server.call("POST", f"/storage/v1/b?project={site.project.id}", {"name": "other"})
    site.server.request("POST", "/upload/storage/v1/b/other/o?uploadType=media&name=x", b"x")
    stored = site.upload("day 1/å.csv", b"12345")
    site.wait_for_line("seen")
    [(kind, subject, data)] = seen(site)
    assert kind == "google.cloud.storage.object.v1.finalized"
    assert subject == "objects/day 1/%C3%A5.csv"
    assert (data["name"], data["size"]) == ("day 1/å.csv", "5")
    assert data["generation"] == stored["generation"]


@pytest.mark.parametrize("event", ["metadataUpdated", "deleted"])
def test_each_type_of_event_has_its_own_cause(site, event):
    site.deploy(ECHO, *ON_UPLOAD, "--trigger-event", event, "--max-instances", "1")
    site.upload("a")
    site.server.call("PATCH", "/storage/v1/b/inbox/o/a", {"metadata": {"k": "v"}})
    site.server.call("DELETE", "/storage/v1/b/inbox/o/a")
    site.wait_for_line("seen")
    [(kind, _, data)] = seen(site)
    assert (kind.rpartition(".")[2], data["metageneration"]) == (event, "2")


def test_a_function_without_a_decorator_gets_data_and_context(site):
    site.deploy("def main(data, context): print(context.event_type, data['name'])", *ON_UPLOAD)
    site.upload("a")
    site.wait_for_line("google.storage.object.finalize a")


FAILS_ONCE = """
    import os

    def main(data, context):
        marker = os.path.join(os.environ["MARKERS"], data["name"])
        if not os.path.exists(marker):
            open(marker, "w").close()
            raise ValueError("not yet")
        print("done", data["name"])
"""


@pytest.mark.parametrize("retry", [True, False])
def test_a_failure_is_retried_only_if_asked(site, tmp_path, retry):
    flags = ["--env", f"MARKERS={tmp_path}", "--max-instances", "1", *["--retry"] * retry]
    site.deploy(FAILS_ONCE, *ON_UPLOAD, *flags)
    (tmp_path / "second").touch()
    (tmp_path / "third").touch()
    site.upload("first")
    site.upload("second")
    site.wait_for_line("done second")
    assert "ValueError: not yet" in site.lines()
    site.server.cli("clock", "advance", "11s")
    if retry:
        site.wait_for_line("done first")
    site.upload("third")
    site.wait_for_line("done third")
    assert site.lines().count("done first") == retry


def test_retries_end_after_a_day(site):
    site.deploy("def main(data, context): raise ValueError('never')", *ON_UPLOAD, "--retry")
    site.upload("a")
    site.wait_for_line("ValueError: never")

    def given_up():
        site.server.cli("clock", "advance", "13h")
        return any("Gave up" in line for line in site.lines())

    site.wait_until(given_up)


def test_a_crash_amid_uploads_loses_no_event_and_leaves_no_process(site, tmp_path):
    record = tmp_path / "record"
    code = """
        import os, time

        def main(data, context):
            time.sleep(0.02)
            with open(os.environ["RECORD"], "a") as record:
                record.write(f"{data['name']} {os.getpid()}\\n")
    """
    site.deploy(code, *ON_UPLOAD, "--env", f"RECORD={record}")
    record.touch()
    acknowledged, halfway = set(), threading.Event()

    def upload_all():
        for number in range(200):
            try:
                acknowledged.add(site.upload(str(number))["name"])
            except Exception:
                return halfway.set()
            if number == 120:
                halfway.set()

    def column(index):
        return {line.split()[index] for line in record.read_text().splitlines()}

    def is_running(pid):
        try:
            return b"host.py" in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    uploader = threading.Thread(target=upload_all)
    uploader.start()
    halfway.wait()
    site.server.kill()
    uploader.join()
    assert len(acknowledged) > 120
    site.wait_until(lambda: not any(map(is_running, column(1))))
    site.server.start()
    names = {str(number) for number in range(200)}
    for name in names - acknowledged:
        site.upload(name)
    site.wait_until(lambda: names == column(0))


def test_an_event_that_a_shutdown_makes_fail_is_delivered_again(site):
    code = """
        import os, urllib.request

        def main(data, context):
            print("began")
            url = os.environ["STORAGE_EMULATOR_HOST"] + "/storage/v1/b/inbox/o"
            while b'"gate"' not in urllib.request.urlopen(url).read():
                pass
            print("done", data["name"])
    """
    site.deploy(code, *ON_UPLOAD)
    site.upload("a")
    site.wait_for_line("began")
    site.server.stop()
    site.server.start()
    site.upload("gate")
    site.wait_for_line("done a")


def test_deleting_a_function_drops_its_events_and_files(site):
    code = "import time\ndef main(data, context):\n  print('began')\n  time.sleep(300)"
    site.deploy(code, *ON_UPLOAD, "--max-instances", "1")
    site.upload("a")
    site.upload("b")
    site.wait_for_line("began")
    assert site.server.call("DELETE", f"{site.collection}/main")["done"]
    site.wait_until(lambda: not any(Path(site.server.data_dir, "functions").iterdir()))
    site.deploy(ECHO, *ON_UPLOAD, "--max-instances", "1")
    site.server.crash_and_restart()
    site.upload("c")
    site.wait_for_line("seen")
    assert [subject for _, subject, _ in seen(site)] == ["objects/c"]
