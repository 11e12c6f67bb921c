"""Running a query on a Spark cluster and locally, and comparing the answers."""

import json
import math

# A cluster for small tables: quick to start, and cheap for each query.
CHEAP_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
SMALL = {
    "spark.driver.extraJavaOptions": CHEAP_JVM,
    "spark.executor.extraJavaOptions": CHEAP_JVM,
    "spark.executor.cores": "1",
    "spark.sql.shuffle.partitions": "2",
}


def start_cluster(server):
    """Gives `server` two workers. Returns what `tarn cluster up` says of them."""
    settings = [f"--conf={name}={value}" for name, value in SMALL.items()]
    return json.loads(server.cli("cluster", "up", "--workers=2", "--json", *settings).stdout)


def placed(where):
    """The options of a query that asks to run `where`."""
    return {"connectionProperties": [{"key": "placement", "value": where}], "useQueryCache": False}


def placement(answer):
    """Where the query ran, and why."""
    return tuple(answer.statistics["placement"][key] for key in ("ranOn", "reason"))


def same(a, b):
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-12) or (math.isnan(a) and math.isnan(b))
    return a == b


def on_cluster(project, sql, **options):
    answer = project.run(sql, **placed("cluster"), **options)
    assert placement(answer)[0] == "CLUSTER", placement(answer)[1]
    return answer


def check_same(project, sql, **options):
    """Returns the rows of a query that has an order, which both engines must give."""
    expected = project.rows(sql, **placed("local"), **options)
    got = on_cluster(project, sql, **options).rows
    assert len(got) == len(expected)
    differences = [
        f"column {index} of row {row[0]!r}: {cell!r}, not {wanted!r}"
        for row, wanted_row in zip(got, expected, strict=True)
        for index, (cell, wanted) in enumerate(zip(row, wanted_row, strict=True))
        if not same(cell, wanted)
    ]
    assert not differences, "\n".join(differences[:20])
    return got
