"""What a table's history and sizes say after compaction and a restart."""

import pytest
from support.project import Project
from support.server import ApiError

CHANGES = """SELECT _CHANGE_TYPE, _CHANGE_IS_FOR_UPDATE, COUNT(*), SUM(s.n)
             FROM CHANGES(TABLE t, NULL, NULL) GROUP BY ALL ORDER BY 1, 2"""


def test_changes_outlast_compaction_and_a_restart(start_server):
    server = start_server("--test-clock")
    project = Project(server)
    project.run("CREATE TABLE t (s STRUCT<n INT64, b BOOL>) OPTIONS (enable_change_history = TRUE)")
    for n in range(1, 41):
        project.run(f"INSERT t SELECT ({n}, TRUE)")
    project.run("UPDATE t SET s.n = 100 WHERE s.n <= 2")
    server.cli("clock", "advance", "1h")  # compacts
    project.run("DELETE t WHERE s.n IN (3, 100)")
    server.cli("clock", "advance", "1h")
    server.crash_and_restart()
    assert project.rows(CHANGES) == [
        ("DELETE", False, 3, 203),
        ("DELETE", True, 2, 3),
        ("INSERT", False, 40, 820),
        ("UPDATE", False, 2, 200),
    ]
    assert project.run("SELECT s.b FROM t", dry_run=True).bytes_processed == 37

    server.cli("clock", "advance", "24h")
    with pytest.raises(ApiError, match="cannot exceed one day"):
        project.run(CHANGES)
    server.cli("clock", "advance", "168h")
    with pytest.raises(ApiError, match="Cannot read before"):
        project.run("FROM APPENDS(TABLE t)")
