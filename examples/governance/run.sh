#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

project=$GOOGLE_CLOUD_PROJECT
nurse=user:nurse@example.com
inspector=user:inspector@example.com

# api PATH BODY: for the few calls that gcloud has no command for. Prints the resource's name.
api() {
  curl --silent --fail-with-body "$BIGQUERY_EMULATOR_HOST/v1/$1" --data "$2" |
    python3 -c 'import json, sys; print(json.load(sys.stdin).get("name", ""))'
}

# try MEMBER SQL: shows the rows that the member gets, or the refusal.
try() {
  printf '\n%s: %s\n' "$1" "$2"
  (eval "$(tarn env --as "$1" --project "$project")" && sql --format=csv "$2" 2>&1) || true
}

sql <<SQL
CREATE SCHEMA clinic;
CREATE SCHEMA figures;
CREATE TABLE clinic.visits AS FROM UNNEST([
  STRUCT('east' AS ward, 'wren@example.org' AS contact, 40 AS minutes),
  ('east', 'moss@example.org', 25), ('west', 'fern@example.org', 90)]);
CREATE VIEW figures.wards AS SELECT ward, SUM(minutes) AS minutes FROM clinic.visits GROUP BY ward;
GRANT \`roles/bigquery.dataViewer\` ON SCHEMA clinic TO '$nurse';
GRANT \`roles/bigquery.dataViewer\` ON SCHEMA figures TO '$inspector';
CREATE ROW ACCESS POLICY own_ward ON clinic.visits GRANT TO ('$nurse') FILTER USING (ward = 'east');
CREATE ROW ACCESS POLICY all_wards ON clinic.visits GRANT TO ('$inspector') FILTER USING (TRUE)
SQL
tarn authorize "$project.figures.wards" "$project.clinic"
gcloud projects add-iam-policy-binding "$project" --member=domain:example.com \
  --role=roles/bigquery.jobUser --format=none

place=projects/$project/locations/us
taxonomy=$(api "$place/taxonomies" \
  '{"displayName": "personal", "activatedPolicyTypes": ["FINE_GRAINED_ACCESS_CONTROL"]}')
tag=$(api "$taxonomy/policyTags" '{"displayName": "contact details"}')
cat >"$scratch/schema.json" <<JSON
[{"name": "ward", "type": "STRING"},
 {"name": "contact", "type": "STRING", "policyTags": {"names": ["$tag"]}},
 {"name": "minutes", "type": "INTEGER"}]
JSON
bq update clinic.visits "$scratch/schema.json"
mask=$(api "$place/dataPolicies" '{"dataPolicyId": "blur", "policyTag": "'"$tag"'",
  "dataPolicyType": "DATA_MASKING_POLICY",
  "dataMaskingPolicy": {"predefinedExpression": "EMAIL_MASK"}}')
api "$mask:setIamPolicy" '{"policy": {"bindings":
  [{"role": "roles/bigquerydatapolicy.maskedReader", "members": ["'$nurse'"]}]}}'

try $nurse 'SELECT * FROM clinic.visits ORDER BY minutes'
try $inspector 'SELECT * FROM figures.wards ORDER BY ward'
try $inspector 'SELECT ward FROM clinic.visits'
try user:owner@tarn.localhost 'SELECT contact FROM clinic.visits'

echo
tarn explain-access $nurse "$project.clinic.visits"
gcloud logging read "protoPayload.authenticationInfo.principalEmail=\"${inspector#user:}\"" \
  --format='value(protoPayload.authenticationInfo.principalEmail, protoPayload.methodName)'
