-- Parcels
-- A carrier's parcels and their scans at depots. Nothing is tuned to these queries: they are a
-- check on the other workloads.

-- table parcels
CREATE TABLE d.parcels (
  parcel_id INT64, code STRING, sender_id INT64, posted DATE, service STRING, postcode STRING,
  grams INT64, postage NUMERIC, insured BOOL)
-- duckdb
SELECT
  i * 7 + 1000000 AS parcel_id,
  'PX' || upper(md5(i::VARCHAR)[1:14]) AS code,
  skewed(i, 0, $rows // 100) AS sender_id,
  DATE '2025-01-01' + (i * 4 * 120 // $rows)::INTEGER AS posted,
  one_of(i, 1, ['standard', 'standard', 'standard', 'next day', 'economy', 'freight']) AS service,
  chr(65 + pick(i, 2, 20)::INTEGER) || skewed(i, 3, 90) || ' ' || pick(i, 4, 9) AS postcode,
  50 + skewed(i, 5, 30000) AS grams,
  (2.5 + grams / 2000 + pick(i, 6, 400) / 100)::DECIMAL(12, 2) AS postage,
  pick(i, 7, 9) = 0 AS insured
FROM range($rows // 4) t(i)

-- table scans
CREATE TABLE d.scans (
  parcel_id INT64, scanned DATETIME, depot_id INT64, event STRING, celsius FLOAT64)
PARTITION BY DATE(scanned)
-- duckdb
SELECT
  i // 4 * 7 + 1000000 AS parcel_id,
  TIMESTAMP '2025-01-01' + to_seconds(i * 10368000 // $rows + i % 4 * 40000 + pick(i, 8, 39000))
    AS scanned,
  skewed(i, 9, 400) AS depot_id,
  CASE WHEN pick(i, 10, 200) = 0 THEN 'damaged'
    ELSE ['collected', 'sorted', 'loaded', 'delivered'][1 + i % 4] END AS event,
  CASE WHEN pick(i, 11, 3) > 0 THEN (pick(i, 12, 350) - 50) / 10 END AS celsius
FROM range($rows) t(i)
ORDER BY scanned

-- table depots
CREATE TABLE d.depots (depot_id INT64, region STRING, automated BOOL)
-- duckdb
SELECT i AS depot_id, 'region ' || pick(i, 13, 12) AS region, pick(i, 14, 3) = 0 AS automated
FROM range(400) t(i)

-- query Where each parcel is
SELECT event, COUNT(*) FROM (
  SELECT event FROM d.scans
  QUALIFY ROW_NUMBER() OVER (PARTITION BY parcel_id ORDER BY scanned DESC) = 1)
GROUP BY event ORDER BY event

-- query Hours in transit, by service
SELECT service, AVG(DATETIME_DIFF(last_seen, first_seen, HOUR)) FROM d.parcels JOIN (
  SELECT parcel_id, MIN(scanned) AS first_seen, MAX(scanned) AS last_seen FROM d.scans
  GROUP BY parcel_id) USING (parcel_id)
GROUP BY service ORDER BY service
-- duckdb
SELECT service, avg(date_diff('hour', first_seen, last_seen)) FROM d.parcels JOIN (
  SELECT parcel_id, min(scanned) AS first_seen, max(scanned) AS last_seen FROM d.scans
  GROUP BY parcel_id) USING (parcel_id)
GROUP BY service ORDER BY service

-- query Weight through each region
SELECT region, service, SUM(grams) FROM d.scans JOIN d.parcels USING (parcel_id)
JOIN d.depots USING (depot_id) GROUP BY region, service ORDER BY region, service

-- query Insured and damaged
SELECT sender_id, COUNT(*) AS claims, SUM(postage) FROM d.parcels
WHERE insured AND parcel_id IN (SELECT parcel_id FROM d.scans WHERE event = 'damaged')
GROUP BY sender_id ORDER BY claims DESC, sender_id LIMIT 20

-- query Never delivered
SELECT posted, COUNT(*) FROM d.parcels AS p
WHERE NOT EXISTS (SELECT 1 FROM d.scans AS s WHERE s.parcel_id = p.parcel_id AND event = 'delivered')
GROUP BY posted ORDER BY posted

-- query Senders and postcodes each month
SELECT EXTRACT(MONTH FROM posted) AS m, COUNT(DISTINCT sender_id), COUNT(DISTINCT postcode),
  SUM(postage)
FROM d.parcels GROUP BY m ORDER BY m

-- query Cold depots
SELECT depot_id, MIN(celsius), STDDEV_SAMP(celsius), COUNTIF(celsius < 0) AS frosts FROM d.scans
WHERE scanned >= DATETIME '2025-02-01' GROUP BY depot_id ORDER BY frosts DESC, depot_id LIMIT 15

-- query Postage by district and band
SELECT SUBSTR(postcode, 1, 2) AS district,
  CASE WHEN grams < 2000 THEN 'small' WHEN grams < 10000 THEN 'medium' ELSE 'large' END AS band,
  SUM(postage) AS takings
FROM d.parcels GROUP BY ROLLUP (district, band)
ORDER BY takings DESC, district NULLS FIRST, band NULLS FIRST LIMIT 30

-- query Track some codes
SELECT code, depot_id, event FROM d.parcels JOIN d.scans USING (parcel_id)
WHERE code LIKE 'PXABCD%' ORDER BY code, scanned

-- query A week's moving average
SELECT region, day, AVG(n) OVER (PARTITION BY region ORDER BY day ROWS 6 PRECEDING) AS mean FROM (
  SELECT region, CAST(scanned AS DATE) AS day, COUNT(*) AS n
  FROM d.scans JOIN d.depots USING (depot_id) WHERE automated GROUP BY region, day)
ORDER BY mean DESC, region, day LIMIT 25
