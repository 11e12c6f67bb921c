#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

bq mk --force --dataset ferry_bronze
bq mk --force --dataset ferry_silver
sql <"$here/bronze.sql"

job=$(tarn beam run "$here/clean_crossings.py" --runner=DataflowRunner --region=us-central1 \
  --project="$GOOGLE_CLOUD_PROJECT" --job_name=clean-crossings)

gcloud dataflow jobs list --region=us-central1
gcloud logging read "resource.labels.job_id=$job AND logName:job-message" \
  --order=asc --format='value(textPayload)'
sql <<<'SELECT * FROM ferry_silver.crossings ORDER BY id'
sql <<<'SELECT why FROM ferry_silver.rejects ORDER BY why'
