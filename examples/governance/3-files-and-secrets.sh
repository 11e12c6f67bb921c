# shellcheck shell=bash
# A BigLake table over a closed bucket, and a secret that only a service account may read.

gcloud storage buckets create gs://clinic-rota --location=US
printf 'east,Monday\n' | gcloud storage cp - gs://clinic-rota/rota.csv
bq mk --connection --connection_type=CLOUD_RESOURCE --location=US rota
account=$(bq show --connection --format=json us.rota |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["cloudResource"]["serviceAccountId"])')
gcloud storage buckets add-iam-policy-binding gs://clinic-rota \
  --member="serviceAccount:$account" --role=roles/storage.objectViewer --format=none
sql <<SQL
CREATE EXTERNAL TABLE clinic.rota (ward STRING, day STRING) WITH CONNECTION us.rota
OPTIONS (format = 'CSV', uris = ['gs://clinic-rota/rota.csv'])
SQL
as $nurse 'The nurse reads the rota table' ask 'SELECT * FROM clinic.rota'
as $nurse 'The nurse reads its file' gcloud storage cat gs://clinic-rota/rota.csv

pager=pager@$project.iam.gserviceaccount.com
gcloud iam service-accounts create pager
gcloud iam service-accounts add-iam-policy-binding "$pager" \
  --member=$nurse --role=roles/iam.serviceAccountTokenCreator --format=none
echo wake-the-west-ward | gcloud secrets create pager-code --data-file=-
gcloud secrets add-iam-policy-binding pager-code \
  --member="serviceAccount:$pager" --role=roles/secretmanager.secretAccessor --format=none
as $nurse 'The nurse reads the secret' gcloud secrets versions access latest --secret=pager-code
as $nurse 'The nurse reads it as the pager' gcloud secrets versions access latest \
  --secret=pager-code --impersonate-service-account="$pager"
