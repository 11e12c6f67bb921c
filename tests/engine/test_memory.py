"""Queries that need more memory than the server may use."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.project import Project
from support.server import ApiError

ROWS = 4_000_000
NUMBERS = f"""(
  SELECT a * 1000 + b AS n
  FROM UNNEST(GENERATE_ARRAY(1, {ROWS // 1000})) AS a, UNNEST(GENERATE_ARRAY(1, 1000)) AS b)"""
WIDE_GROUPS = f"""
  SELECT COUNT(*), MAX(a + b + c + d) > 0 FROM (
    SELECT MAX(n) AS a, MIN(n) AS b, MAX(-n) AS c, SUM(n) AS d FROM {NUMBERS} GROUP BY n * 7)"""


@pytest.fixture
def small(start_server):
    return Project(start_server("--memory-limit", "400MB"))


def test_large_aggregates_spill_and_take_turns(small):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(small.rows, [WIDE_GROUPS] * 2))
    assert answers == [[(ROWS, True)]] * 2


def test_what_cannot_spill_fails_alone(small):
    with pytest.raises(ApiError, match="allotted memory") as failure:
        small.rows(f"SELECT ARRAY_AGG(STRUCT(n, {', '.join(['n + 1'] * 15)})) FROM {NUMBERS}")
    assert failure.value.reason == "resourcesExceeded"
    assert small.rows(f"SELECT COUNT(*) FROM {NUMBERS}") == [(ROWS,)]
