#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

project=$GOOGLE_CLOUD_PROJECT
nurse=user:nurse@example.com
inspector=user:inspector@example.com
owner=user:owner@tarn.localhost

# api PATH BODY: for the few calls that gcloud has no command for. Prints the resource's name.
api() {
  curl --silent --fail-with-body "$BIGQUERY_EMULATOR_HOST/v1/$1" --data "$2" |
    python3 -c 'import json, sys; print(json.load(sys.stdin).get("name", ""))'
}

# as MEMBER TITLE COMMAND...: shows what the member gets, or the refusal.
as() {
  printf '\n== %s\n' "$2"
  (eval "$(tarn env --as "$1" --project "$project")" && "${@:3}" 2>&1) || true
}

export CLOUDSDK_CORE_VERBOSITY=error

ask() { sql --format=csv "$@"; }

for part in "$here"/[1-9]-*.sh; do
  # shellcheck disable=SC1090
  source "$part"
done
