#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

gcloud storage buckets create gs://market-inbox --location=europe-west1
bq mk --location=europe-west1 --dataset market
gcloud functions deploy merge-prices --gen2 --region=europe-west1 --runtime=python311 \
  --source="$here/function" --entry-point=merge_prices --trigger-bucket=market-inbox \
  --memory=512M --max-instances=1

# One instance takes the files in order, so the last one's log line means that all are done.
printf 'item,price\nleek,1.20\nkale,2.10\n' >"$scratch/prices-2031-04-05.csv"
printf 'item,price\nleek,1.20\nkale,1.85\nbeet,0.90\n' >"$scratch/prices-2031-04-12.csv"
echo 'Closed on Monday' >"$scratch/notice.txt"
gcloud storage cp "$scratch/prices-2031-04-05.csv" gs://market-inbox
gcloud storage cp "$scratch/prices-2031-04-12.csv" gs://market-inbox
gcloud storage cp "$scratch/notice.txt" gs://market-inbox

for _ in {1..20}; do
  log=$(gcloud functions logs read merge-prices --region=europe-west1)
  [[ $log != *notice.txt* ]] || break
done
echo "$log"
sql <<<'SELECT * FROM market.prices ORDER BY item'
