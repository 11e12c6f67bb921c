"""Pipelines of many steps, whose planning time would otherwise double with each."""

import pytest
from support.server import ApiError

STEPS = [
    "SELECT k, SUM(n) + 1 AS n FROM {} WHERE k > 0 GROUP BY k",
    "SELECT k, MAX(n) OVER (PARTITION BY k) + 1 AS n FROM {} WHERE k > 0",
]
START = "SELECT k, 0 AS n FROM UNNEST([0, 1, 2]) k"


@pytest.mark.parametrize("step", STEPS)
def test_a_chain_of_sixty_ctes(project, step):
    chain = "".join(f", t{i + 1} AS ({step.format(f't{i}')})" for i in range(60))
    assert project.rows(f"WITH t0 AS ({START}){chain} FROM t60 |> WHERE k < 2") == [(1, 60)]


@pytest.mark.parametrize("step", STEPS)
def test_subqueries_nest_up_to_the_limit(project, step):
    def nested(depth):
        return START if depth == 0 else step.format(f"({nested(depth - 1)})")

    assert sorted(project.rows(nested(12))) == [(1, 12), (2, 12)]
    with pytest.raises(ApiError, match="resourcesExceeded.*more than 18"):
        project.run(nested(19))
