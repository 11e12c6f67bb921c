"""TLS on the HTTP port, from the local authority or from the user's certificate."""

import http.client
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from support.google_tools import tarn_env


def authority(server):
    return tarn_env(server)["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"]


def connect(server, trusted, tunnel=False):
    context = ssl.create_default_context(cafile=trusted)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    link = http.client.HTTPSConnection("127.0.0.1", server.port, context=context, timeout=60)
    if tunnel:
        link.set_tunnel("127.0.0.1", server.port)
    return link


def exchange(link, method, path, body=None):
    link.request(method, path, body)
    return link.getresponse().read()


@pytest.mark.parametrize("tunnel", [False, True])
def test_large_bodies_pass_both_ways(server, bucket, tunnel):
    link, data = connect(server, authority(server), tunnel), bytes(range(256)) * 40_000
    exchange(link, "PUT", f"/{bucket.name}/n", data)
    assert exchange(link, "GET", f"/{bucket.name}/n") == data
    assert b'"https://127.0.0.1:' in exchange(link, "GET", f"/storage/v1/b/{bucket.name}")
    link.close()


def test_the_authority_is_made_late_and_can_vouch_for_little(start_server):
    server = start_server()
    assert not Path(server.data_dir, "tls").exists()
    path = Path(authority(server))
    show = ["openssl", "x509", "-in", path, "-noout", "-ext", "nameConstraints"]
    lines = subprocess.check_output(show, text=True).split()
    assert "critical" in lines
    names = [line for line in lines if line.startswith("DNS:")]
    assert names == ["DNS:localhost", "DNS:bigquerystorage.googleapis.com"]
    assert "PRIVATE KEY" not in path.read_text()
    before = path.read_bytes()
    server.crash_and_restart()
    assert Path(authority(server)).read_bytes() == before


def test_a_broken_handshake_harms_no_one(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as link:
        link.sendall(b"\x16\x03\x01\x00\x04junk")
        link.shutdown(socket.SHUT_WR)
        link.makefile("rb").read()
    assert exchange(connect(server, authority(server)), "GET", "/healthz") == b"ok\n"


def test_the_users_certificate(start_server, tmp_path):
    chain, key = tmp_path / "chain.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names, "-out", chain, "-keyout", key], check=True)
    server = start_server("--tls-cert", chain, "--tls-key", key)
    assert exchange(connect(server, chain), "GET", "/healthz") == b"ok\n"
    assert exchange(connect(server, authority(server), tunnel=True), "GET", "/healthz") == b"ok\n"
    server.stop()
    keyless = server.cli("serve", "--port=0", "--grpc-port=0", "--tls-cert", chain, check=False)
    assert "Cannot use the key" in keyless.stderr
