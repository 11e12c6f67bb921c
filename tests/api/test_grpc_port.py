"""Who a gRPC call is taken to be, in cleartext, in TLS and through the tunnel."""

from pathlib import Path

import grpc
import pytest
from google.cloud.bigquery_storage_v1 import types
from support.google_tools import tarn_env

METHOD = "/google.cloud.bigquery.storage.v1.BigQueryRead/CreateReadSession"
CODE = grpc.StatusCode


def open_channel(server, way):
    settings = tarn_env(server)
    if way == "cleartext":
        return grpc.insecure_channel(settings["TARN_GRPC_ENDPOINT"])
    trusted = Path(settings["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"]).read_bytes()
    tunnel = way == "tunnel"
    target = "bigquerystorage.googleapis.com:443" if tunnel else settings["TARN_GRPC_ENDPOINT"]
    options = [("grpc.http_proxy", server.url)] if tunnel else []
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), options)


@pytest.mark.parametrize(
    ("way", "without_a_token"),
    [("cleartext", CODE.OK), ("tls", CODE.OK), ("tunnel", CODE.UNAUTHENTICATED)],
)
def test_callers(server, project, way, without_a_token):
    project.run("CREATE TABLE t AS SELECT 1 AS n")
    session = {"table": f"projects/{project.id}/datasets/d/tables/t", "data_format": "ARROW"}
    request = types.CreateReadSessionRequest(parent=f"projects/{project.id}", read_session=session)

    def code(token):
        metadata = [("authorization", f"Bearer {token.strip()}")] if token else []
        try:
            channel.unary_unary(METHOD, type(request).serialize)(request, 60, metadata)
        except grpc.RpcError as error:
            return error.code()
        return CODE.OK

    with open_channel(server, way) as channel:
        assert code(None) == without_a_token
        assert code("other") == CODE.UNAUTHENTICATED
        assert code(server.cli("token").stdout) == CODE.OK
        assert code(server.cli("token", "--as=user:a@x.test").stdout) == CODE.PERMISSION_DENIED
