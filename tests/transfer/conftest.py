import io

import pytest
from support.google_tools import enter_tarn_env
from support.project import Project
from support.server import Server


@pytest.fixture(autouse=True, scope="module")
def loopback_environment(server):
    """Google's libraries reach the test's server and nothing else."""
    with pytest.MonkeyPatch.context() as patch:
        enter_tarn_env(server, patch)
        yield


class Loader:
    """Uploads files into the table `t` of a fresh project, with Google's client."""

    def __init__(self, server, project):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        self.project = project
        self.client = bigquery.Client(
            project.id, AnonymousCredentials(), client_options={"api_endpoint": server.url}
        )

    def run(self, source, schema=None, table="t", **settings):
        """Loads text, bytes or a list of URIs. `schema` is fields, or "name:TYPE,..."."""
        from google.cloud.bigquery import LoadJobConfig

        if isinstance(schema, str):
            keys = ("name", "type", "mode")
            schema = [dict(zip(keys, f.split(":"), strict=False)) for f in schema.split(",")]
        load = {"writeDisposition": "WRITE_TRUNCATE"}
        load |= {"schema": {"fields": schema}} if schema else {"autodetect": True}
        config = LoadJobConfig.from_api_repr({"load": load | settings})
        if isinstance(source, list):
            return self.client.load_table_from_uri(source, f"d.{table}", job_config=config).result()
        data = source.encode() if isinstance(source, str) else source
        return self.client.load_table_from_file(
            io.BytesIO(data), f"d.{table}", size=len(data), job_config=config
        ).result()

    def __call__(self, *arguments, **settings):
        """The table's rows after the load."""
        self.run(*arguments, **settings)
        return self.project.rows("SELECT * FROM t")

    def failure(self, *arguments, **settings):
        from google.api_core.exceptions import GoogleAPICallError

        with pytest.raises(GoogleAPICallError) as raised:
            self.run(*arguments, **settings)
        assert raised.value.code in (400, 404, 409, 501)
        return raised.value.errors[0]["message"]

    def columns(self, table="t"):
        """The schema in short: "a:INTEGER,b:[STRING],c:(d:DATE!)", with ! for REQUIRED."""

        def describe(field):
            kind = f"({join(field['fields'])})" if "fields" in field else field["type"]
            marked = {"REPEATED": f"[{kind}]", "REQUIRED": f"{kind}!"}
            return f"{field['name']}:{marked.get(field.get('mode'), kind)}"

        def join(fields):
            return ",".join(map(describe, fields))

        return join(self.project.call("GET", f"datasets/d/tables/{table}")["schema"]["fields"])


@pytest.fixture
def load(server, project):
    return Loader(server, project)


@pytest.fixture(scope="session")
def strict_server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("strict") / "data", "--strict")
    yield started
    started.stop()


@pytest.fixture
def strict_load(strict_server):
    return Loader(strict_server, Project(strict_server))


@pytest.fixture
def put(bucket):
    """Stores an object and returns its URI."""

    def store(name, data):
        bucket.blob(name).upload_from_string(data)
        return f"gs://{bucket.name}/{name}"

    return store
