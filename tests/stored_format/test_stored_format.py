"""Every release opens the data directories of those before it."""

import json
import tarfile
from pathlib import Path

import pytest
from support.server import Server

ROW = {"n": -7, "x": 0.5, "ok": True, "s": "tjørn", "raw": "/w==", "price": "-1.28"}
ROW |= {"tiny": "0." + "0" * 37 + "1", "day": "2031-05-06", "t": "07:08:09", "span": "P3D"}
ROW |= {"local": "2031-05-06T07:08:09", "stamp": "2031-05-06T07:08:09Z", "j": {"a": 1}}
ROW |= {"during": {"start": "2031-01-01", "end": None}, "parts": [{"a": 1, "b": ["x"]}]}


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name
)
def test_an_older_directory_opens(archive, tmp_path):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    server = Server(tmp_path)

    def first_row(sql):
        reply = server.call("POST", "/bigquery/v2/projects/tarn/queries", {"query": sql})
        return [cell["v"] for cell in reply["rows"][0]["f"]]

    try:
        assert first_row("SELECT * FROM kept.total") == ["1990", str(sum(range(10, 2000)))]
        assert first_row("SELECT COUNT(*) FROM kept.copy") == ["2000"]
        if archive.name != "format-1.tar.gz":
            assert first_row("SELECT n FROM kept.tracked") == ["2"]
        for table, more in [("small", {}), ("large WHERE id = 1500", {"id": 1500, "later": None})]:
            text, place = first_row(
                "SELECT TO_JSON_STRING((SELECT AS STRUCT r.* EXCEPT (place))), ST_ASTEXT(place) "
                f"FROM (SELECT * FROM kept.{table}) AS r"
            )
            assert (json.loads(text), place) == (ROW | more, "POINT(10 60)")
    finally:
        server.stop()
    server.cli("check")
    assert (tmp_path / "FORMAT").read_text() == "tarn 2\n"
