"""HTTP itself: framing, limits, proxy requests and many connections."""

import gzip
import http.client
import json
import resource
import signal
import socket

import pytest

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
ENDLESS_SCRIPT = "DECLARE n INT64 DEFAULT 0; LOOP SET n = n + 1; END LOOP"


def connect(server, first=b""):
    link = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    link.sendall(first)
    return link


def read_response(link):
    response = http.client.HTTPResponse(link)
    response.begin()
    return response.status, response.read()


def read_to_end(link):
    with link, link.makefile("rb") as stream:
        return stream.read()


def post_head(project, *headers):
    start = f"POST /bigquery/v2/projects/{project.id}/datasets HTTP/1.1"
    return "\r\n".join([start, "Host: localhost", *headers, "", ""]).encode()


def dataset_body(name):
    return json.dumps({"datasetReference": {"datasetId": name}}).encode()


def test_pipelined_requests_are_answered_in_order(server):
    last = b"GET /v2/nothing HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    answers = read_to_end(connect(server, HEALTH * 2 + last))
    assert [part[:3] for part in answers.split(b"HTTP/1.1 ")[1:]] == [b"200", b"200", b"404"]


def test_a_chunked_body_may_arrive_a_byte_at_a_time(server, project):
    body = dataset_body("slow")
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    with connect(server) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in post_head(project, "Transfer-Encoding: chunked") + chunks:
            link.send(bytes([byte]))
        assert read_response(link)[0] == 200
    assert project.call("GET", "datasets/slow")["id"] == f"{project.id}:slow"


def test_continue_is_sent_only_when_the_body_is_wanted(server, project):
    body = dataset_body("asked")
    expect = ("Expect: 100-continue", f"Content-Length: {len(body)}")
    with connect(server, post_head(project, *expect)) as link:
        assert link.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        link.sendall(body)
        assert read_response(link)[0] == 200
    refused = read_to_end(connect(server, post_head(project, *expect, "Authorization: Bearer x")))
    assert refused.startswith(b"HTTP/1.1 401 ")


def test_gzip_bodies(server, project):
    def post(body):
        path = f"/bigquery/v2/projects/{project.id}/datasets"
        return server.request("POST", path, body, {"Content-Encoding": "gzip"})[0]

    assert post(gzip.compress(dataset_body("cut"))[:-4]) == 400
    assert post(dataset_body("plain")) == 400
    assert post(gzip.compress(b" " * (17 << 20))) == 413
    assert post(gzip.compress(dataset_body("zipped"))) == 200
    listed = project.call("GET", "datasets")["datasets"]
    assert [item["datasetReference"]["datasetId"] for item in listed] == ["d", "zipped"]


def test_method_override(server, project):
    path = f"/bigquery/v2/projects/{project.id}/datasets/d"
    server.request("POST", path, b'{"description": "new"}', {"X-HTTP-Method-Override": "PATCH"})
    assert project.call("GET", "datasets/d")["description"] == "new"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\nHost: a/b\r\n\r\n", 400),
        (b"GET /healthz?x=%zz HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX: " + b"y" * 200_000 + b"\r\n\r\n", 413),
        (
            b"PUT / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
            400,
        ),
        (b"PUT / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: gzip\r\n\r\n", 400),
    ],
    ids=["no-method", "no-host", "bad-host", "bad-escape", "huge-head", "two-lengths", "coding"],
)
def test_malformed_requests_get_an_error_body(server, text, status):
    with connect(server, text) as link:
        got, body = read_response(link)
    assert got == json.loads(body)["error"]["code"] == status


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b'{"a":' * 101 + b"1" + b"}" * 101, 400),
        (b" " * (17 << 20), 413),
    ],
    ids=["cut", "array", "deep", "huge"],
)
def test_bad_json_bodies(server, project, body, status):
    assert server.request("POST", f"/bigquery/v2/projects/{project.id}/jobs", body)[0] == status


def test_it_is_its_own_proxy(server):
    own = f"127.0.0.1:{server.port}"
    assert server.request("GET", f"http://{own}/healthz")[0] == 200
    with connect(server, f"CONNECT {own} HTTP/1.0\r\n\r\n".encode()) as link:
        assert link.recv(100).startswith(b"HTTP/1.1 200 ")
        link.sendall(HEALTH)
        assert read_response(link) == (200, b"ok\n")


def test_it_forwards_nothing(server):
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        other = f"127.0.0.1:{bystander.getsockname()[1]}"
        assert server.request("GET", f"http://{other}/healthz")[0] == 403
        assert server.request("CONNECT", other)[0] == 403
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()


def thread_count(server):
    with open(f"/proc/{server.process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("Threads:"))


def test_waiting_clients_take_no_threads_and_starve_no_one(start_server):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    server = start_server()
    root = "/bigquery/v2/projects/p"
    running = server.call("POST", f"{root}/queries", {"query": ENDLESS_SCRIPT, "timeoutMs": 0})
    assert running["jobComplete"] is False
    job = running["jobReference"]["jobId"]
    poll = f"GET {root}/queries/{job}?timeoutMs=200000 HTTP/1.1\r\nHost: localhost\r\n\r\n"
    idle = [connect(server) for _ in range(1000)]
    half_sent = [connect(server, HEALTH[:20]) for _ in range(200)]
    polls = [connect(server, poll.encode()) for _ in range(300)]

    assert server.call("GET", f"{root}/queries/{job}?timeoutMs=20")["jobComplete"] is False
    answer = server.call("POST", f"{root}/queries", {"query": "SELECT 5"})
    assert answer["rows"] == [{"f": [{"v": "5"}]}]
    assert thread_count(server) < 150

    server.call("POST", f"{root}/jobs/{job}/cancel")
    reasons = {json.loads(read_response(link)[1])["error"]["errors"][0]["reason"] for link in polls}
    assert reasons == {"stopped"}
    half_sent[0].sendall(HEALTH[20:])
    assert read_response(half_sent[0])[0] == 200
    for link in idle + half_sent + polls:
        link.close()


def test_a_client_that_vanishes_mid_body_changes_nothing(server, bucket):
    head = f"PUT /{bucket.name}/cut HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n"
    link = connect(server, head.encode() + b"x" * 500_000)
    link.shutdown(socket.SHUT_WR)
    read_to_end(link)
    assert list(bucket.list_blobs()) == []


def test_sigterm_lets_a_request_finish(start_server):
    server = start_server()
    server.call("POST", "/storage/v1/b?project=p", {"name": "late"})
    idle = connect(server, HEALTH)
    read_response(idle)
    head = b"PUT /late/o HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 2"
    with connect(server, head + b"\r\n\r\n") as busy:
        busy.recv(100)
        server.process.send_signal(signal.SIGTERM)
        assert read_to_end(idle) == b""
        busy.sendall(b"hi")
        assert read_response(busy)[0] == 200
    assert server.process.wait(timeout=30) == 0
    server.crash_and_restart()
    assert server.request("GET", "/late/o")[2] == b"hi"


def test_metrics_count_requests(start_server):
    server = start_server()
    for path in ("/healthz", "/healthz", "/v2/nothing"):
        server.request("GET", path)
    lines = server.request("GET", "/metrics")[2].decode().splitlines()
    values = dict(line.split() for line in lines if not line.startswith("#"))
    assert values['tarn_http_requests_total{code="200"}'] == "2"
    assert values['tarn_http_requests_total{code="404"}'] == "1"
    assert values['tarn_http_request_duration_seconds_bucket{le="+Inf"}'] == "3"
    assert float(values["process_resident_memory_bytes"]) > 1 << 20
