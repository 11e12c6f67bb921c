-- Web visits
-- A month of page views, in daily partitions with no clustering.

-- table views
CREATE TABLE d.views (
  seen DATETIME, visitor STRING, session_id INT64, page STRING, referrer STRING, device STRING,
  status INT64, bytes INT64, seconds FLOAT64, bought BOOL)
PARTITION BY DATE(seen)
-- duckdb
SELECT
  TIMESTAMP '2025-03-01' + to_milliseconds(i * 2678400000 // $rows) AS seen,
  'visitor-' || md5(pick(i // 5, 0, $rows // 25)::VARCHAR)[1:12] AS visitor,
  (hash(i // 5) >> 1)::BIGINT AS session_id,
  '/' || one_of(i, 1, ['shop', 'shop', 'blog', 'help']) || '/item-' || skewed(i, 2, 20000) AS page,
  CASE WHEN i % 5 = 0 THEN 'https://site' || skewed(i, 3, 300) || '.example/from' END AS referrer,
  one_of(i // 5, 4, ['phone', 'phone', 'desktop', 'tablet']) AS device,
  CASE pick(i, 5, 50) WHEN 0 THEN 404 WHEN 1 THEN 500 ELSE 200 END::BIGINT AS status,
  500 + skewed(i, 6, 900000) AS bytes,
  skewed(i, 7, 8000) / 1000 AS seconds,
  pick(i, 8, 70) = 0 AS bought
FROM range($rows) t(i)

-- query Visitors each day
SELECT CAST(seen AS DATE) AS day, COUNT(DISTINCT visitor) FROM d.views GROUP BY day ORDER BY day

-- query Most viewed pages
SELECT page, COUNT(*) AS n FROM d.views GROUP BY page ORDER BY n DESC, page LIMIT 20

-- query Error rate by device
SELECT device, AVG(CASE WHEN status >= 400 THEN 1 ELSE 0 END), MAX(seconds) FROM d.views
GROUP BY device ORDER BY device

-- query Referrers that sell
SELECT referrer, COUNTIF(bought) AS sales, COUNT(*) FROM d.views WHERE referrer IS NOT NULL
GROUP BY referrer HAVING COUNT(*) > 100 ORDER BY sales DESC, referrer LIMIT 10

-- query Size of sessions
SELECT kilobytes, COUNT(*) FROM (
  SELECT CAST(FLOOR(SUM(bytes) / 500000) AS INT64) * 500 AS kilobytes FROM d.views
  GROUP BY session_id)
GROUP BY kilobytes ORDER BY kilobytes

-- query One visitor's pages
SELECT page, status, bytes FROM d.views
WHERE visitor = (SELECT MIN(visitor) FROM d.views WHERE bought) ORDER BY seen

-- query Slow blog pages
SELECT COUNT(*), AVG(bytes) FROM d.views WHERE STARTS_WITH(page, '/blog/') AND seconds > 5

-- query The page before a sale
SELECT before, COUNT(*) AS n FROM (
  SELECT bought, LAG(page) OVER (PARTITION BY session_id ORDER BY seen) AS before FROM d.views
  WHERE seen < DATETIME '2025-03-04')
WHERE bought AND before IS NOT NULL GROUP BY before ORDER BY n DESC, before LIMIT 10

-- query Buyers who met an error
SELECT COUNT(DISTINCT visitor) FROM d.views
WHERE bought AND visitor IN (SELECT visitor FROM d.views WHERE status = 500)

-- query Latest failures
SELECT visitor, page, bytes FROM d.views WHERE status <> 200 ORDER BY seen DESC LIMIT 50
