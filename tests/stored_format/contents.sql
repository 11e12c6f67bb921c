-- What each format-N.tar.gz holds: the data directory of a stopped server that ran this, without
-- its keys. A new format adds an archive, and the old ones stay as they are.
CREATE SCHEMA kept;
CREATE TABLE kept.small AS
SELECT -7 AS n, 0.5 AS x, TRUE AS ok, 'tjørn' AS s, b'\xff' AS raw, NUMERIC '-1.28' AS price,
  BIGNUMERIC '1e-38' AS tiny, DATE '2031-05-06' AS day, TIME '07:08:09' AS t,
  DATETIME '2031-05-06 07:08:09' AS local, TIMESTAMP '2031-05-06 07:08:09' AS stamp,
  INTERVAL 3 DAY AS span, JSON '{"a":1}' AS j, ST_GEOGPOINT(10, 60) AS place,
  RANGE<DATE> '[2031-01-01, UNBOUNDED)' AS during, [STRUCT(1 AS a, ['x'] AS b)] AS parts;
CREATE TABLE kept.large
PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 2000, 1000)) CLUSTER BY id AS
SELECT id, small.* FROM kept.small, UNNEST(GENERATE_ARRAY(0, 1999)) AS id;
CREATE TABLE kept.copy CLONE kept.large;
DELETE kept.large WHERE id < 10;
ALTER TABLE kept.large ADD COLUMN later STRING;
CREATE VIEW kept.total AS SELECT COUNT(*) AS count, SUM(id) AS sum FROM kept.large;
-- From format 2 on.
CREATE TABLE kept.tracked OPTIONS (enable_change_history = TRUE) AS SELECT 1 AS n;
UPDATE kept.tracked SET n = 2 WHERE TRUE;
