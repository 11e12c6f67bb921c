-- Function families
-- Each beside DuckDB's nearest equivalent, on values that hardly repeat.

-- table t
CREATE TABLE d.t (
  n INT64, x FLOAT64, amount NUMERIC, rate NUMERIC, moment TIMESTAMP, day DATE, words STRING,
  digits STRING, document STRING, numbers ARRAY<INT64>)
-- duckdb
SELECT
  pick(i, 0, 1000000000) AS n,
  (1 + pick(i, 1, 1000000)) / 1000 AS x,
  (pick(i, 2, 10000000) / 100)::DECIMAL(38, 9) AS amount,
  ((1 + pick(i, 3, 999)) / 1000)::DECIMAL(38, 9) AS rate,
  TIMESTAMPTZ '2020-01-01' + to_seconds(pick(i, 4, 150000000)) AS moment,
  DATE '2000-01-01' + pick(i, 5, 9000)::INTEGER AS day,
  one_of(i, 6, ['Order', 'Refund', 'Café visit']) || ' ' || n || ' from user' || pick(i, 7, 9999)
    || '@example.' || one_of(i, 8, ['com', 'org']) AS words,
  n::VARCHAR AS digits,
  '{"id":' || n || ',"user":{"name":"user' || pick(i, 7, 9999) || '","tags":["a","b"]}}' AS document,
  [pick(i, 9, 100), pick(i, 10, 100), pick(i, 11, 100)][1:1 + pick(i, 12, 3)] AS numbers
FROM range($rows) t(i)

-- query FLOAT64 arithmetic
SELECT SUM(x * 1.5 + x / 3 - 2) FROM d.t

-- query Mathematics
SELECT SUM(SQRT(x) + LN(x) + FLOOR(x)) FROM d.t

-- query NUMERIC products
SELECT SUM(amount * rate) FROM d.t

-- query NUMERIC quotients and rounding
SELECT SUM(ROUND(amount / 7, 2)) FROM d.t

-- query Letter case and slices
SELECT MAX(UPPER(SUBSTR(words, 3, 12))), SUM(LENGTH(words)) FROM d.t

-- query Joining, replacing and splitting text
SELECT SUM(ARRAY_LENGTH(SPLIT(REPLACE(CONCAT(words, ' ', digits), '@', ' '), ' '))) FROM d.t

-- query Regular expressions: match
SELECT COUNTIF(REGEXP_CONTAINS(words, 'user[0-9]{3}@.*org')) FROM d.t
-- duckdb
SELECT count_if(regexp_matches(words, 'user[0-9]{3}@.*org')) FROM d.t

-- query Regular expressions: extract
SELECT MAX(REGEXP_EXTRACT(words, '([a-z0-9]+)@')) FROM d.t
-- duckdb
SELECT max(regexp_extract(words, '([a-z0-9]+)@', 1)) FROM d.t

-- query JSON
SELECT MAX(JSON_VALUE(document, '$.user.name')) FROM d.t
-- duckdb
SELECT max(json_extract_string(document, '$.user.name')) FROM d.t

-- query Dates
SELECT SUM(EXTRACT(MONTH FROM DATE_ADD(day, INTERVAL 45 DAY))), MAX(DATE_TRUNC(day, MONTH)) FROM d.t
-- duckdb
SELECT sum(extract(MONTH FROM day + 45)), max(date_trunc('month', day)) FROM d.t

-- query Time zones
SELECT SUM(EXTRACT(HOUR FROM moment AT TIME ZONE 'Europe/Oslo')) FROM d.t

-- query Formatting times
SELECT MAX(FORMAT_TIMESTAMP('%Y-%m-%d %H:%M', moment)) FROM d.t
-- duckdb
SELECT max(strftime(moment, '%Y-%m-%d %H:%M')) FROM d.t

-- query Casts to and from text
SELECT SUM(CAST(digits AS INT64)), MAX(CAST(n AS STRING)) FROM d.t

-- query Hashes
SELECT MAX(TO_HEX(MD5(words))), MAX(TO_HEX(SHA256(words))) FROM d.t
-- duckdb
SELECT max(md5(words)), max(sha256(words)) FROM d.t

-- query Arrays: a subquery on each
SELECT SUM((SELECT SUM(e) FROM UNNEST(numbers) AS e WHERE e > 20)) FROM d.t
-- duckdb
SELECT sum(list_sum(list_filter(numbers, e -> e > 20))) FROM d.t

-- query Arrays: UNNEST
SELECT e, COUNT(*) FROM d.t, UNNEST(numbers) AS e GROUP BY e ORDER BY e
-- duckdb
SELECT e, count(*) FROM (SELECT unnest(numbers) AS e FROM d.t) GROUP BY e ORDER BY e

-- query Statistics
SELECT STDDEV_SAMP(x), CORR(x, n), AVG(n) FROM d.t

-- query Windows
SELECT MAX(running) FROM (SELECT SUM(n) OVER (PARTITION BY day ORDER BY n) AS running FROM d.t)
