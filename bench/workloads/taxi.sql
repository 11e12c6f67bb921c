-- Taxi trips
-- Two years of trips, in monthly partitions clustered by where they began. DuckDB holds the money
-- in its quickest exact type, and the times without a zone.

-- table trips
CREATE TABLE d.trips (
  picked_up DATETIME, dropped_off DATETIME, vendor STRING, passengers INT64, miles FLOAT64,
  from_zone INT64, to_zone INT64, payment STRING, fare NUMERIC, tip NUMERIC)
PARTITION BY DATETIME_TRUNC(picked_up, MONTH) CLUSTER BY from_zone
-- duckdb
SELECT
  TIMESTAMP '2023-01-01' + to_seconds(i * 63158400 // $rows) AS picked_up,
  picked_up + to_seconds(120 + skewed(i, 0, 4000)) AS dropped_off,
  one_of(i, 1, ['Checker', 'Metro', 'Metro', 'Harbour']) AS vendor,
  CASE WHEN pick(i, 2, 30) > 0 THEN 1 + skewed(i, 3, 6) END AS passengers,
  (20 + skewed(i, 0, 4000)) / 160 AS miles,
  skewed(i, 4, 260) AS from_zone,
  skewed(i, 5, 260) AS to_zone,
  one_of(i, 6, ['card', 'card', 'card', 'cash', 'voucher']) AS payment,
  (3 + miles * 2.5 + pick(i, 7, 300) / 100)::DECIMAL(10, 2) AS fare,
  (CASE WHEN payment = 'card' THEN fare * pick(i, 8, 30) / 100 ELSE 0 END)::DECIMAL(10, 2) AS tip
FROM range($rows) t(i)
ORDER BY date_trunc('month', picked_up), from_zone, picked_up

-- table zones
CREATE TABLE d.zones (zone_id INT64, borough STRING)
-- duckdb
SELECT i AS zone_id, one_of(i, 9, ['North', 'South', 'East', 'West', 'Docks', 'Airport']) AS borough
FROM range(260) t(i)

-- query Trips by vendor
SELECT vendor, COUNT(*) FROM d.trips GROUP BY vendor ORDER BY vendor

-- query Fares by passengers
SELECT passengers, AVG(fare) FROM d.trips GROUP BY passengers ORDER BY passengers NULLS FIRST

-- query By year and passengers
SELECT EXTRACT(YEAR FROM picked_up) AS y, passengers, COUNT(*) FROM d.trips
GROUP BY y, passengers ORDER BY y, passengers NULLS FIRST

-- query By hour of the day
SELECT EXTRACT(HOUR FROM picked_up) AS h, COUNT(*), AVG(miles) FROM d.trips GROUP BY h ORDER BY h

-- query Takings by vendor and payment
SELECT vendor, payment, SUM(fare + tip) FROM d.trips GROUP BY vendor, payment ORDER BY vendor, payment

-- query Busiest routes
SELECT from_zone, to_zone, COUNT(*) AS n FROM d.trips
GROUP BY from_zone, to_zone ORDER BY n DESC, from_zone, to_zone LIMIT 10

-- query One zone, one summer
SELECT COUNT(*), SUM(tip), MAX(miles) FROM d.trips
WHERE from_zone = 41 AND picked_up >= DATETIME '2024-06-01' AND picked_up < DATETIME '2024-09-01'

-- query Between boroughs
SELECT a.borough, b.borough, COUNT(*), SUM(fare)
FROM d.trips JOIN d.zones AS a ON from_zone = a.zone_id JOIN d.zones AS b ON to_zone = b.zone_id
GROUP BY 1, 2 ORDER BY 1, 2

-- query Long, slow trips
SELECT COUNT(*) FROM d.trips
WHERE miles > 10 AND DATETIME_DIFF(dropped_off, picked_up, SECOND) > 2400
-- duckdb
SELECT COUNT(*) FROM d.trips WHERE miles > 10 AND date_diff('second', picked_up, dropped_off) > 2400

-- query Best day of each month
WITH days AS (SELECT CAST(picked_up AS DATE) AS day, SUM(fare) AS takings FROM d.trips GROUP BY day)
SELECT day, takings FROM days
QUALIFY RANK() OVER (
  PARTITION BY EXTRACT(YEAR FROM day), EXTRACT(MONTH FROM day) ORDER BY takings DESC) = 1
ORDER BY day
