CREATE EXTERNAL TABLE carrier.lake
WITH PARTITION COLUMNS
WITH CONNECTION `europe-west2.lake-reader`
OPTIONS (
  format = 'PARQUET',
  uris = ['gs://carrier-lake/parcels/*'],
  hive_partition_uri_prefix = 'gs://carrier-lake/parcels/');

CREATE TABLE carrier.parcels (
  parcel_id STRING NOT NULL,
  depot STRING NOT NULL,
  service STRING NOT NULL,
  state STRING NOT NULL,
  grams INT64 NOT NULL,
  collected_at TIMESTAMP NOT NULL)
PARTITION BY DATE(collected_at)
CLUSTER BY depot, service
OPTIONS (require_partition_filter = TRUE);

INSERT carrier.parcels
SELECT * EXCEPT (year, month, day) FROM carrier.lake;

CREATE MATERIALIZED VIEW carrier.daily_totals AS
SELECT DATE(collected_at) AS day, depot, service, COUNT(*) AS parcels, SUM(grams) AS grams
FROM carrier.parcels
GROUP BY day, depot, service;
