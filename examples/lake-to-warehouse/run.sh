#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

publish carrier-lake europe-west2
bq mk --location=europe-west2 --dataset carrier

for step in "$here"/*.sql; do
  sql <"$step"
done
