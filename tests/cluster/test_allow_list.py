"""Everything on the allow-list gives the local engine's answer on awkward values."""

import pytest
from support.cluster import check_same, placed, placement
from support.project import Project

pytestmark = pytest.mark.engines

LARGEST = "99999999999999999999999999999.999999999"
VALUES = {
    "ints": "[0, 1, -1, 2, 7, -7, 63, 1000000007, NULL]",
    "extremes": "[9223372036854775807, -9223372036854775808, 9007199254740993, 0, -1, NULL]",
    "floats": "[0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.675, 0.49999999999999994, "
    "1.005, 0.125, 1e10, NULL,"
    " CAST('nan' AS FLOAT64), CAST('inf' AS FLOAT64), CAST('-inf' AS FLOAT64)]",
    "numerics": "ARRAY<NUMERIC>[0, 1, -3, 0.5, -2.5, 0.000000001, 1.999999999, 2000000001,"
    " NUMERIC '123456.123456785', NULL]",
    "wide": f"[NUMERIC '{LARGEST}', NUMERIC '-{LARGEST}', NUMERIC '0.000000001', 100]",
    "texts": r"""['', 'a', 'ab', 'aXbXc', 'X', ' \t a\u00a0', 'é😀z', '😀', """
    r"""'a\nb\n', '%', 'a_', '.',"""
    r""" "it's ${x} --", NULL]""",
    "spelt": "['12', '-7', '007', '1.5', '-0.25', 'soup', '', '2024-02-29x', NULL]",
    "moments": "ARRAY<DATETIME>['0003-03-01', '1582-10-10 01:02:03.000004', "
    "'1969-12-31 23:59:59.5',"
    " '2020-12-31 12:00:00', '2021-01-03', '2024-01-31 23:30:00', '2024-02-29', "
    "'9990-01-01', NULL]",
    "instants": "ARRAY<TIMESTAMP>['1970-01-01', '2024-03-31 00:59:59.999999', "
    "'2024-03-31 01:00:00',"
    " '2024-10-27 00:59:59', '2024-10-27 01:00:00', '2011-12-30 10:00:00', '2049-12-31', NULL]",
    "documents": r"""['{"a": {"b": "x\\u00e9\\n"}, "l": [1, true]}', '{"a": """
    r"""{"b": -12}, "l": {}}',"""
    r""" '{"a": {"b": null}}', '{"a": {"b": [1]}, "A": 2}', '[]', '"s"', ' 7 ', NULL]""",
    "lists": "[STRUCT([3, 1, 2] AS l), STRUCT([]), STRUCT([7]), STRUCT([2, 2, 0])]",
}
CLOCK = ["MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR"]
STEPS = ["DAY", "WEEK", "MONTH", "QUARTER", "YEAR"]
UNITS = [*STEPS, "WEEK(THURSDAY)", "ISOWEEK"]
COMPARISONS = (
    "a = b; a != b; a < b; a <= b; a > b; a >= b; a IS DISTINCT FROM b; a BETWEEN b AND a; "
    "a IN (b, NULL); a NOT IN (b, b); NULLIF(a, b); GREATEST(a, b); LEAST(a, b, a); "
    "IFNULL(a, b); CASE a WHEN b THEN 1 ELSE 2 END; (a, 1) = (b, 1); (a, b) != (b, a); "
    "a IN UNNEST([b, NULL]); a IN UNNEST(IF(a < b, NULL, [b]))"
)


def each(pattern, words):
    return "; ".join(pattern.format(word) for word in words)


# The tables of `a` and of `b`, and expressions of every pair of their rows.
SCALARS = [
    *[(table, table, COMPARISONS) for table in ("extremes", "floats", "wide", "texts")],
    (
        "ints",
        "ints",
        "a + b; a - b; a * b; a / NULLIF(b, 0); -a; DIV(a, NULLIF(b, 0)); MOD(a, NULLIF(b, 0)); "
        "ABS(a); SAFE_DIVIDE(a, b); a << ABS(MOD(b, 64)); a >> ABS(MOD(b, 64)); CAST(a AS BOOL); "
        "CAST(a > b AS INT64); CAST(a > b AS STRING); (a > b) IS TRUE; (a > b) IS NOT FALSE; "
        "a > 0 AND b > 0; a > 0 OR NOT b > 0; "
        "ARRAY_LENGTH(GENERATE_ARRAY(MOD(a, 9), MOD(b, 9), 2)); "
        "GENERATE_ARRAY(MOD(a, 9), MOD(b, 9), -3)",
    ),
    (
        "extremes",
        "extremes",
        "SAFE_ADD(a, b); SAFE_SUBTRACT(a, b); SAFE_MULTIPLY(a, b); SAFE_NEGATE(a); SIGN(a); a & b; "
        "a | b; a ^ b; ~a; BIT_COUNT(a); CAST(a AS STRING); CAST(a AS NUMERIC); CAST(a AS FLOAT64)",
    ),
    (
        "floats",
        "floats",
        "a + b; a - b; a * b; a / NULLIF(b, 0); SAFE_DIVIDE(a, b); -a; ABS(a); SIGN(a); FLOOR(a); "
        "CEIL(a); ROUND(a); TRUNC(a); ROUND(a, 1); ROUND(a, 2); ROUND(a, 4); IS_INF(a); IS_NAN(a); "
        "SQRT(ABS(a)); LN(ABS(a) + 1); LOG10(ABS(a) + 1); ATAN(a); IF(ABS(a) < 9, EXP(a), 0); "
        "IF(ABS(a) < 9 AND ABS(b) < 9, POW(ABS(a) + 1, b), 0); IF(IS_INF(a), 0, SIN(a) + COS(a)); "
        "SAFE_CAST(a AS INT64); SAFE_CAST(a * 1e18 AS INT64)",
    ),
    (
        "numerics",
        "numerics",
        "a + b; a - b; a * b; IF(ABS(b) < 0.1 AND a > 9, 0, a / NULLIF(b, 0)); "
        "SAFE_DIVIDE(MOD(a, 1000), b); MOD(a, NULLIF(b, 0)); SIGN(a); FLOOR(a); CEIL(a); ROUND(a); "
        "ROUND(a, 8); TRUNC(a); TRUNC(a, 3); CAST(a AS INT64); CAST(a AS "
        "FLOAT64); CAST(a AS STRING)",
    ),
    ("wide", "wide", "-a; ABS(a); a - a; TRUNC(a, 2); CAST(a AS STRING); SAFE_CAST(a AS INT64)"),
    (
        "texts",
        "texts",
        "a LIKE b; a LIKE '_😀%'; a LIKE 'a%b_'; a LIKE '😀%😀'; LENGTH(a); BYTE_LENGTH(a); "
        "STARTS_WITH(a, b); ENDS_WITH(a, b); STRPOS(a, b); a || b; REPLACE(a, b, '<>'); "
        "REPLACE(a, 'a', b); REVERSE(a); TRIM(a); LTRIM(a); RTRIM(a); TRIM(a, b); LTRIM(a, b); "
        "RTRIM(a, b); SPLIT(a, NULLIF(b, '')); TO_HEX(CAST(a AS BYTES)); MD5(a); SHA1(a); "
        "SHA256(a); SHA512(CAST(a AS BYTES)); SAFE_CAST(SUBSTR(CAST(a AS BYTES), 2, 2) AS STRING); "
        "ARRAY_TO_STRING([a, b], '-'); ARRAY_TO_STRING([a, b], b, '?'); "
        "STARTS_WITH(CAST(a AS BYTES), CAST(b AS BYTES)); CAST(a AS BYTES) < CAST(b AS BYTES); "
        r"REGEXP_CONTAINS(a, r'^a.b$'); REGEXP_CONTAINS(a, r'b$'); REGEXP_CONTAINS(a, r'^\W{2}z'); "
        r"REGEXP_EXTRACT(a, r'[^a]+'); REGEXP_EXTRACT(a, r'X(\w*?)X'); REGEXP_EXTRACT(a, 'a(b?)')",
    ),
    (
        "texts",
        "ints",
        "SUBSTR(a, b); SUBSTR(a, b, 2); SUBSTR(a, -2, ABS(b)); SUBSTR(CAST(a AS BYTES), b, 3); "
        "LEFT(a, ABS(b)); RIGHT(a, ABS(b)); LPAD(a, MOD(ABS(b), 9), 'é.'); "
        "RPAD(a, MOD(ABS(b), 9)); "
        "REPEAT(a, MOD(ABS(b), 3))",
    ),
    (
        "spelt",
        "ints",
        "SAFE_CAST(NULLIF(a, '2024-02-29x') AS INT64); "
        + each("SAFE_CAST(NULLIF(a, '2024-02-29x') AS {})", ["FLOAT64", "NUMERIC"])
        + "; SAFE_CAST(IF(LENGTH(a) > 9, LEFT(a, 10), 'no' || a) AS DATE)",
    ),
    (
        "moments",
        "moments",
        "; ".join(
            [
                each("EXTRACT({} FROM a)", [*CLOCK, *UNITS, "DAYOFWEEK", "DAYOFYEAR", "ISOYEAR"]),
                each("DATETIME_TRUNC(a, {})", CLOCK + UNITS),
                each("DATETIME_DIFF(a, b, {})", CLOCK + UNITS),
                each("DATE_DIFF(DATE(a), DATE(b), {})", UNITS),
                each("TIMESTAMP_DIFF(TIMESTAMP(a), TIMESTAMP(b), {})", [*CLOCK, "DAY"]),
                each("TIME_DIFF(TIME(a), TIME(b), {})", CLOCK),
                each("UNIX_{}(TIMESTAMP(a))", ["SECONDS", "MILLIS", "MICROS"]),
                "DATE_TRUNC(DATE(a), WEEK); TIMESTAMP_TRUNC(TIMESTAMP(a), QUARTER); LAST_DAY(a)",
                "TIME_TRUNC(TIME(a), MINUTE); UNIX_DATE(DATE(a)); CAST(DATE(a) AS STRING)",
                "CAST(DATE(a) AS TIMESTAMP); EXTRACT(TIME FROM TIMESTAMP(a)); CAST(a AS DATE)",
            ]
        ),
    ),
    (
        "moments",
        "ints",
        "; ".join(
            [
                each("DATETIME_ADD(a, INTERVAL MOD(b, 8) {})", CLOCK + STEPS[:-1]),
                each("DATE_SUB(DATE(a), INTERVAL MOD(b, 2) {})", STEPS),
                "TIME_ADD(TIME(a), INTERVAL b MINUTE); "
                "TIMESTAMP_SUB(TIMESTAMP(a), INTERVAL b MILLISECOND)",
                "DATE(a) + MOD(b, 99); DATE(a) - MOD(b, 99); DATE_FROM_UNIX_DATE(MOD(b, 99))",
                each("TIMESTAMP_{}(b)", ["SECONDS", "MILLIS", "MICROS"]),
            ]
        ),
    ),
    (
        "instants",
        "lists",
        each("DATETIME(a, '{}')", ["Europe/Oslo", "Pacific/Apia", "-03:30"])
        + "; EXTRACT(HOUR FROM a AT TIME ZONE 'Asia/Kathmandu'); DATE(a, 'America/Lima'); "
        "FORMAT_TIMESTAMP('%F %T', a, 'Europe/Oslo'); FORMAT_DATE('%a %A %b %B "
        "é%y%j Q%Q', DATE(a)); "
        r"""FORMAT_DATETIME('%Y-%m-%d \'%H\' $0 %M:%S', DATETIME(a)); FORMAT_TIMESTAMP('x', a)""",
    ),
    (
        "documents",
        "lists",
        each("JSON_VALUE(a, '${}')", ["", ".a.b", ".a", ".l[1]", ".l[0].x", ".A"])
        + "; JSON_EXTRACT_SCALAR(a, '$.a.b')",
    ),
    (
        "lists",
        "ints",
        "a.l[SAFE_OFFSET(b)]; a.l[SAFE_ORDINAL(b)]; ARRAY_LENGTH(a.l); ARRAY_REVERSE(a.l); "
        "(a.l || [5])[OFFSET(0)]; ARRAY_FIRST(a.l || [b]); ARRAY_LAST([b] || a.l); STRUCT(b, a); "
        "b IN UNNEST(a.l); (SELECT SUM(e) FROM UNNEST(a.l) AS e WHERE e > b); "
        "EXISTS(SELECT 1 FROM UNNEST(a.l) AS e WHERE e = b); ARRAY(SELECT e + 1 "
        "FROM UNNEST(a.l) AS e); "
        "ARRAY(SELECT e FROM UNNEST(a.l) AS e ORDER BY e DESC LIMIT 2); "
        "(SELECT COUNT(*) FROM UNNEST(a.l))",
    ),
]

GROUPED = "FROM {} CROSS JOIN UNNEST([0, 3, 7, 99]) AS k"
AGGREGATES = {
    "extremes": "COUNT(v); AVG(v); MIN(v); BIT_AND(v); BIT_OR(v); BIT_XOR(v); COUNTIF(v > 0); "
    "LOGICAL_AND(v > 0); LOGICAL_OR(v < 0); MAX_BY(i, v); ANY_VALUE(i HAVING MIN v)",
    "ints": "SUM(v); SUM(DISTINCT ABS(v)); COUNT(DISTINCT ABS(v)); VAR_POP(v); STDDEV(v); "
    "COVAR_SAMP(v, i); CORR(v, i); CORR(v, 1); ARRAY_AGG(v IGNORE NULLS ORDER BY v DESC LIMIT 3); "
    "ARRAY_AGG(DISTINCT ABS(v) IGNORE NULLS ORDER BY ABS(v)); ARRAY_CONCAT_AGG([i, i] ORDER BY v)",
    "floats": "SUM(v); AVG(v); MIN(v); MAX(v); COUNT(DISTINCT v); ARRAY_AGG(i ORDER BY v, i); "
    "ARRAY_AGG(i ORDER BY v DESC NULLS FIRST, i)",
    "numerics": "SUM(v); AVG(v); AVG(DISTINCT v); MAX(v)",
    "texts": "MIN(v); MAX(CAST(v AS BYTES)); STRING_AGG(v ORDER BY v); "
    "STRING_AGG(DISTINCT v, '|' ORDER BY v DESC LIMIT 2)",
}

QUERIES = [
    "SELECT i FROM floats ORDER BY v, i",
    "SELECT i, -i FROM floats ORDER BY v DESC, i LIMIT 9 OFFSET 5",
    "SELECT i FROM texts ORDER BY v NULLS LAST",
    "SELECT COUNT(*) FROM floats GROUP BY v ORDER BY MIN(i)",
    "SELECT x.i, y.i FROM floats x FULL JOIN floats y ON x.v = y.v ORDER BY 1, 2",
    "SELECT x.i, y.i FROM ints x RIGHT JOIN extremes y ON x.v > y.v AND x.i < 2 ORDER BY 1, 2",
    """SELECT i, v IN (SELECT v FROM extremes), v NOT IN (SELECT v FROM extremes WHERE i < 4),
       v IN (SELECT v FROM extremes WHERE i < 0), (SELECT COUNT(*) FROM ints y WHERE y.v < x.v)
       FROM ints x ORDER BY i""",
    """SELECT e, o, 1 / (SELECT SUM(IF(ABS(v) < 9, v * v * v, 0)) FROM floats),
       e IN UNNEST((SELECT ARRAY_AGG(v) FROM extremes))
       FROM UNNEST(ARRAY(SELECT v FROM ints ORDER BY v)) AS e WITH OFFSET o ORDER BY o""",
    "SELECT COUNT(*) FROM ints WHERE v NOT IN (SELECT v FROM extremes) OR i = 2",
    """SELECT v > 0, MOD(i, 2), GROUPING(v > 0), COUNT(*), SUM(i) FROM ints
       GROUP BY CUBE(v > 0, MOD(i, 2)) ORDER BY 1, 2, 3, 4, 5""",
    "SELECT v, COUNT(*) FROM ints WHERE i + v = 12345 GROUP BY ROLLUP(v)",
    """(SELECT v FROM ints INTERSECT DISTINCT SELECT v FROM extremes) UNION ALL
       (SELECT v FROM ints EXCEPT DISTINCT SELECT i FROM ints) ORDER BY 1""",
    """WITH w AS (SELECT i, v.l FROM lists) SELECT i, e, o, (SELECT MAX(i) FROM w) FROM w
       LEFT JOIN UNNEST(l) AS e WITH OFFSET o ON e > i ORDER BY i, o""",
    """SELECT * FROM (SELECT i, MOD(v, 2) AS odd FROM ints)
       PIVOT (SUM(i) AS s, COUNT(*) AS c FOR odd IN (0, 1, NULL))""",
    """SELECT i, RANK() OVER v, DENSE_RANK() OVER v, PERCENT_RANK() OVER v, CUME_DIST() OVER v,
       ROW_NUMBER() OVER i, NTILE(4) OVER i, LAG(v, 2, 9) OVER i, LEAD(v) OVER i, MIN(v) OVER i,
       LAST_VALUE(v IGNORE NULLS) OVER i, NTH_VALUE(v, 3) OVER i, COUNT(*) OVER v,
       SUM(i) OVER (ORDER BY i DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING),
       ARRAY_AGG(i) OVER (ORDER BY i ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING),
       AVG(CAST(i AS NUMERIC)) OVER (PARTITION BY v > 1)
       FROM floats WINDOW v AS (ORDER BY v), i AS (ORDER BY i) ORDER BY i""",
    """SELECT s, COUNTIF(UPPER(c) = c), STRING_AGG(UPPER(c) || LOWER(c), '' ORDER BY c) FROM letters
       GROUP BY s ORDER BY s""",
    "SELECT STRING_AGG(c, '' ORDER BY c) FROM characters WHERE TRIM(c) = ''",
]

# Spark would differ on these, so they come back.
UNFIT = [
    "SELECT JSON_VALUE(v || '1.50') FROM texts WHERE LENGTH(v) = 0",
    """SELECT JSON_VALUE('{"a": 1}' || v, '$.a') FROM texts ORDER BY i""",
    "SELECT DATE(TIMESTAMP(v), 'Europe/Oslo') FROM moments ORDER BY i",
    "SELECT UPPER(v || 'ß') FROM texts ORDER BY i",
    "SELECT v * 0.5 FROM wide ORDER BY i",
    "SELECT SAFE_CAST('0x1' || CAST(i AS STRING) AS INT64) FROM ints ORDER BY i",
    r"SELECT v LIKE r'\%' FROM texts ORDER BY i",
]


@pytest.fixture(scope="module")
def tables(cluster):
    project = Project(cluster["server"])
    for name, values in VALUES.items():
        project.run(f"CREATE TABLE {name} AS SELECT i, v FROM UNNEST({values}) v WITH OFFSET i")
    project.run("""CREATE TABLE characters AS
        SELECT n, CHR(n) AS c FROM UNNEST(GENERATE_ARRAY(1, 0xd7ff)) AS n;
        CREATE TABLE letters AS SELECT DIV(n, 64) AS s, c FROM characters
        WHERE n < 0x180 AND n NOT IN (0xdf, 0x130, 0x131, 0x149) OR n BETWEEN 0x400 AND 0x45f
          OR n BETWEEN 0x2000 AND 0x206f OR n BETWEEN 0x3000 AND 0x9fff""")
    return project


@pytest.mark.parametrize(("left", "right", "listed"), SCALARS, ids=lambda text: text[:12])
def test_scalars(tables, left, right, listed):
    pairs = f"SELECT x.i * 100 + y.i AS pair, x.v AS a, y.v AS b FROM {left} x, {right} y"
    check_same(tables, f"SELECT pair, {listed.replace(';', ',')} FROM ({pairs}) ORDER BY pair")


@pytest.mark.parametrize("table", AGGREGATES)
def test_aggregates(tables, table):
    calls = AGGREGATES[table].replace(";", ",")
    check_same(
        tables, f"SELECT k, {calls} {GROUPED.format(table)} WHERE i <= k GROUP BY k ORDER BY k"
    )
    check_same(tables, f"SELECT {calls} FROM {table} WHERE i * i < 0")


@pytest.mark.parametrize("sql", QUERIES, ids=range(len(QUERIES)))
def test_operators(tables, sql):
    assert check_same(tables, sql)


@pytest.mark.parametrize("sql", UNFIT, ids=range(len(UNFIT)))
def test_unfit_values_run_locally(tables, sql):
    answer = tables.run(sql, **placed("cluster"))
    assert "Spark does not compute" in placement(answer)[1]
    assert answer.rows == tables.rows(sql, **placed("local"))
