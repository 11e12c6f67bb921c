CREATE SCHEMA buoys;

CREATE EXTERNAL TABLE buoys.files
OPTIONS (format = 'PARQUET', uris = ['gs://buoy-archive/2023-*.parquet']);

CREATE TABLE buoys.by_month
PARTITION BY TIMESTAMP_TRUNC(taken_at, MONTH)
AS SELECT * FROM buoys.files;

CREATE TABLE buoys.by_month_and_buoy
PARTITION BY TIMESTAMP_TRUNC(taken_at, MONTH)
CLUSTER BY buoy
AS SELECT * FROM buoys.files;

CREATE TABLE buoys.by_buoy
PARTITION BY RANGE_BUCKET(buoy, GENERATE_ARRAY(0, 60, 15))
OPTIONS (require_partition_filter = TRUE)
AS SELECT * FROM buoys.files;

CREATE TABLE buoys.arrivals (buoy INT64, wave_metres FLOAT64)
PARTITION BY _PARTITIONDATE
OPTIONS (partition_expiration_days = 7);

INSERT buoys.arrivals (buoy, wave_metres)
SELECT buoy, MAX(wave_metres) FROM buoys.files GROUP BY buoy;
