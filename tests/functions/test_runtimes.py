"""Functions on the runtimes that Tarn installs, with no package index within reach."""

import json
import os
import subprocess

import pytest
from support.google_tools import Shell
from support.server import ROOT, TARN

pytestmark = pytest.mark.engines


@pytest.fixture(scope="module", autouse=True)
def runtimes():
    subprocess.run([TARN, "engines", "install", "python311", "nodejs22"], check=True)


@pytest.fixture
def site(make_site, monkeypatch):
    monkeypatch.delenv("TARN_PYTHON")
    monkeypatch.delenv("TARN_NODE")
    monkeypatch.setenv("PATH", os.defpath)
    made = make_site()
    made.project.run("CREATE TABLE t AS SELECT 7 AS n")
    return made


def test_python_has_flask_pandas_and_googles_clients(site):
    code = """
        import sys
        import functions_framework
        from cloudevents.http import CloudEvent
        from flask import abort, jsonify
        from google.cloud import bigquery, storage

        @functions_framework.http
        def main(request):
            if "note" not in request.files:
                abort(422)
            storage.Client().bucket("inbox").blob("note").upload_from_file(request.files["note"])
            frame = bigquery.Client().query("SELECT n FROM d.t").to_dataframe()
            return jsonify(python=sys.version_info[:2], total=int(frame.n.sum()))
    """
    listed = (
        "functions-framework==3.*\nflask\ngoogle-cloud-bigquery[pandas]>=3\ngoogle-cloud-storage"
    )
    site.deploy({"main.py": code, "requirements.txt": listed}, runtime="python311")
    form = b'--b\r\nContent-Disposition: form-data; name="note"; filename="n"\r\n\r\nhei\r\n--b--'
    status, _, text = site.invoke(
        "POST", "", form, {"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert status == 200, site.lines()
    assert json.loads(text) == {"python": [3, 11], "total": 7}
    assert site.server.request("GET", "/inbox/note")[2] == b"hei"
    assert site.invoke()[0] == 422


def node_source(code, **dependencies):
    scoped = {f"@google-cloud/{name}": wanted for name, wanted in dependencies.items()}
    return {
        "index.js": code,
        "package.json": json.dumps({"type": "module", "dependencies": scoped}),
    }


def test_node_has_googles_framework_and_clients(site):
    code = """
        import {http} from '@google-cloud/functions-framework';
        import {BigQuery} from '@google-cloud/bigquery';

        http('main', async (request, response) => {
          const [rows] = await new BigQuery().query('SELECT n FROM d.t');
          response.json([process.versions.node.split('.')[0], rows, request.accepts('json')]);
        });
    """
    site.deploy(node_source(code, bigquery="^8.0.0"), runtime="nodejs22")
    status, _, text = site.invoke()
    assert status == 200, site.lines()
    assert json.loads(text) == ["22", [{"n": 7}], "json"]
    unmet = site.deploy(node_source(code, bigquery="^0.0.0-a"), runtime="nodejs22", check=False)
    assert "could not be installed" in unmet.stderr


def test_a_node_function_reads_the_object_of_its_event(site):
    code = """
        import {cloudEvent} from '@google-cloud/functions-framework';
        import {Storage} from '@google-cloud/storage';

        cloudEvent('main', async ({data}) => {
          const [bytes] = await new Storage().bucket(data.bucket).file(data.name).download();
          console.log(`${data.name} holds ${bytes}`);
        });
    """
    site.deploy(node_source(code, storage="^7"), "--trigger-bucket", "inbox", runtime="nodejs22")
    site.upload("a", b"salt")
    site.wait_for_line("a holds salt")


def test_the_example_runs_on_its_own_runtime(site, tmp_path):
    shell = Shell(site.server, tmp_path, "--project", site.project.id)
    assert "Skipped notice.txt" in shell.run(ROOT / "examples/function-on-upload/run.sh")
    assert site.project.rows("SELECT COUNT(*) FROM market.prices") == [(3,)]
    assert not [line for line in site.lines() if "this machine's" in line]
