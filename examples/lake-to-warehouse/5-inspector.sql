CREATE SCHEMA inspection OPTIONS (location = 'europe-west2');

CREATE VIEW inspection.returns AS
SELECT DATE(collected_at) AS day, depot, COUNTIF(state = 'returned') AS returned
FROM carrier.parcels
GROUP BY day, depot;

GRANT `roles/bigquery.dataViewer` ON SCHEMA inspection TO 'user:inspector@example.com';
