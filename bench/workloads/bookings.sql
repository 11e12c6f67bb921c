-- Bookings
-- A year of hotel bookings, in daily partitions clustered by hotel.

-- table bookings
CREATE TABLE d.bookings (
  booking_id INT64, booked_on DATE, hotel_id INT64, customer_id INT64, country STRING,
  channel STRING, status STRING, nights INT64, guests INT64, price FLOAT64, note STRING)
PARTITION BY booked_on CLUSTER BY hotel_id
-- duckdb
SELECT
  i AS booking_id,
  DATE '2024-01-01' + (i * 366 // $rows)::INTEGER AS booked_on,
  pick(i, 0, 5000) AS hotel_id,
  pick(i, 1, $rows // 10) AS customer_id,
  'country ' || skewed(i, 2, 60) AS country,
  one_of(i, 3, ['web', 'web', 'app', 'agent', 'phone']) AS channel,
  one_of(i, 4, ['stayed', 'stayed', 'stayed', 'cancelled', 'no show']) AS status,
  1 + skewed(i, 5, 14) AS nights,
  1 + skewed(i, 6, 6) AS guests,
  (4000 + skewed(i, 7, 200000)) / 100 AS price,
  CASE WHEN pick(i, 8, 5) > 0 THEN
    one_of(i, 9, ['wants', 'asked for', 'paid for', 'declined']) || ' ' ||
    one_of(i, 10, ['a late checkout', 'a cot', 'parking', 'a sea view', 'breakfast', 'a quiet room'])
    || ', desk ' || pick(i, 11, 40) END AS note
FROM range($rows) t(i)
ORDER BY booked_on, hotel_id

-- table hotels
CREATE TABLE d.hotels (hotel_id INT64, city STRING, stars INT64)
-- duckdb
SELECT i AS hotel_id, 'city ' || pick(i, 12, 200) AS city, 1 + pick(i, 13, 5) AS stars
FROM range(5000) t(i)

-- query Sums
SELECT SUM(nights), SUM(price), AVG(guests) FROM d.bookings

-- query Group by a few values
SELECT country, COUNT(*), SUM(price) FROM d.bookings GROUP BY country ORDER BY country

-- query Group by a million values
SELECT customer_id, SUM(nights) AS total FROM d.bookings
GROUP BY customer_id ORDER BY total DESC, customer_id LIMIT 10

-- query Filter on three columns
SELECT COUNT(*), SUM(price) FROM d.bookings
WHERE status = 'cancelled' AND nights >= 7 AND price BETWEEN 200 AND 900

-- query A quarter, by day and channel
SELECT booked_on, channel, SUM(guests) FROM d.bookings
WHERE booked_on BETWEEN DATE '2024-04-01' AND DATE '2024-06-30'
GROUP BY booked_on, channel ORDER BY booked_on, channel

-- query Join
SELECT city, SUM(price) AS takings FROM d.bookings JOIN d.hotels USING (hotel_id)
WHERE stars >= 3 GROUP BY city ORDER BY takings DESC LIMIT 10

-- query LIKE
SELECT COUNT(*) FROM d.bookings WHERE note LIKE '%sea view%'

-- query Lookup
SELECT booking_id, booked_on, country, price FROM d.bookings WHERE customer_id = 4321
ORDER BY booking_id

-- query Top ten
SELECT booking_id, hotel_id, price FROM d.bookings ORDER BY price DESC, booking_id LIMIT 10

-- query COUNT DISTINCT
SELECT COUNT(DISTINCT customer_id) FROM d.bookings
