#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

publish cycle-docks europe-west2
bq mk --location=europe-west2 --dataset cycles_bronze
bq mk --location=europe-west2 --dataset cycles_silver
bq load --replace cycles_bronze.rides gs://cycle-docks/rides.csv \
  ride_id:STRING,dock:STRING,started:STRING,minutes:STRING,fare:STRING

gcloud dataproc clusters create cleaner --region=europe-west2 --num-workers=2 --max-idle=10m "$@"
gcloud dataproc jobs submit pyspark "$here/clean_rides.py" --region=europe-west2 \
  --cluster=cleaner -- gs://cycle-docks/rejects
gcloud dataproc clusters delete cleaner --region=europe-west2 --quiet

sql <<'SQL'
SELECT dock, COUNT(*) AS rides, SUM(fare) AS takings
FROM cycles_silver.rides
GROUP BY dock
ORDER BY dock
SQL
