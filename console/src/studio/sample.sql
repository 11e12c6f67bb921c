-- A year of bookings at mountain huts. The rows come from hashes, so they are the same each time.
CREATE SCHEMA fells OPTIONS (description = 'A sample: a year of bookings at mountain huts');

CREATE TABLE fells.huts OPTIONS (description = 'One row for each hut') AS
SELECT place + 1 AS hut_id, hut.*
FROM UNNEST([
  STRUCT('Heron Ledge' AS name, 'North Fells' AS region, 1240 AS altitude, ['sauna', 'boats'] AS extras),
  ('Cairn End', 'North Fells', 1610, ['guide']),
  ('Larch Hollow', 'Lakeside', 640, ['boats', 'dogs']),
  ('Still Water', 'Lakeside', 580, ['sauna', 'boats', 'dogs']),
  ('Raven Pass', 'High Ridge', 2180, ['guide']),
  ('Snow Lantern', 'High Ridge', 2430, ['guide', 'sauna']),
  ('Bracken Gate', 'South Moor', 420, ['dogs']),
  ('Curlew Rest', 'South Moor', 510, [])
]) AS hut WITH OFFSET AS place;

CREATE TEMP FUNCTION pick(n INT64, what STRING, choices INT64) AS (
  MOD(FARM_FINGERPRINT(CONCAT(what, n)) >> 1, choices)
);

CREATE TABLE fells.bookings
PARTITION BY DATE_TRUNC(arrival, MONTH) CLUSTER BY hut_id
OPTIONS (description = 'One row for each booking, busiest in summer') AS
SELECT
  n AS booking_id,
  1 + LEAST(pick(n, 'hut', 8), pick(n, 'other hut', 12)) AS hut_id,
  DATE '2026-01-01' + pick(n, 'day', 215) + pick(n, 'season', 151) AS arrival,
  1 + pick(n, 'nights', 4) AS nights,
  1 + pick(n, 'guests', 5) AS guests,
  CAST(35 + pick(n, 'price', 240) AS NUMERIC) AS price,
  IF(pick(n, 'status', 12) = 0, 'cancelled', 'confirmed') AS status
FROM UNNEST(GENERATE_ARRAY(1, 200000)) AS n;

CREATE VIEW fells.monthly_revenue AS
SELECT DATE_TRUNC(arrival, MONTH) AS month, SUM(price) AS revenue
FROM fells.bookings
WHERE status = 'confirmed'
GROUP BY month;
