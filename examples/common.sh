# shellcheck shell=bash
# What each example's run.sh starts with.
set -euo pipefail

if [[ ${CLOUDSDK_CORE_UNIVERSE_DOMAIN:-} != tarn.localhost ]]; then
  # shellcheck disable=SC2016
  echo 'Point this shell at Tarn first: eval "$(tarn env)"' >&2
  exit 1
fi

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# sql [FLAG...] < FILE
sql() { bq query --use_legacy_sql=false "$@"; }

# publish BUCKET REGION: generates the example's files and copies them into a new bucket.
publish() {
  python3 "$here"/generate*.py "$scratch"
  gcloud storage buckets create "gs://$1" --location="$2" --uniform-bucket-level-access
  gcloud storage rsync --recursive "$scratch" "gs://$1"
}
