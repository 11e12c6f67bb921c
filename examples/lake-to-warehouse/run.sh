#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

publish carrier-lake europe-west2
bq mk --location=europe-west2 --dataset carrier

# The external table reads the bucket as this connection's account, not as its reader.
bq mk --connection --location=europe-west2 --connection_type=CLOUD_RESOURCE lake-reader
account=$(bq --format=json show --connection europe-west2.lake-reader |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["cloudResource"]["serviceAccountId"])')
gcloud storage buckets add-iam-policy-binding gs://carrier-lake \
  --member="serviceAccount:$account" --role=roles/storage.objectViewer

for step in "$here"/*.sql; do
  sql <"$step"
done

# The inspector may run queries, and the view may read the parcels on the inspector's behalf.
gcloud projects add-iam-policy-binding "$GOOGLE_CLOUD_PROJECT" \
  --member=user:inspector@example.com --role=roles/bigquery.jobUser
bq --format=json show carrier | python3 -c '
import json, sys
dataset = json.load(sys.stdin)
view = dataset["datasetReference"] | {"datasetId": "inspection", "tableId": "returns"}
json.dump({"access": [*dataset["access"], {"view": view}]}, sys.stdout)' >"$scratch/access.json"
bq update --source "$scratch/access.json" carrier
