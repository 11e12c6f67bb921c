#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

bq mk --force --dataset hives_bronze
bq mk --force --dataset hives_silver
sql <"$here/bronze.sql"

tarn composer up hives --project="$GOOGLE_CLOUD_PROJECT" | tee "$scratch/environment"
account=$(awk '/^Account:/ {print $2}' "$scratch/environment")

printf 120 | gcloud secrets create airflow-variables-heaviest_hive --data-file=-
gcloud secrets add-iam-policy-binding airflow-variables-heaviest_hive \
  --member="serviceAccount:$account" --role=roles/secretmanager.secretAccessor

# A daily DAG runs as soon as it is deployed.
gcloud composer environments storage dags import --environment=hives --location=us-central1 \
  --source="$here/clean_weighings.py"
for _ in {1..100}; do
  tarn query --project="$GOOGLE_CLOUD_PROJECT" 'SELECT 1 FROM hives_silver.weighings' &>/dev/null && break
  sleep 3
done
sql <<<'SELECT * FROM hives_silver.weighings ORDER BY hive, day'
echo 'Airflow is still running. To end it: tarn composer delete hives'
