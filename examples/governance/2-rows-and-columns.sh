# shellcheck shell=bash
# Row access policies, a policy tag with a mask, and an authorized view.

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

as $nurse 'The nurse reads the table' ask 'SELECT *, SESSION_USER() AS asker FROM clinic.visits ORDER BY minutes'
as $inspector 'The inspector reads the totals' ask 'SELECT * FROM figures.wards ORDER BY ward'
as $inspector 'The inspector reads the table' ask 'SELECT ward FROM clinic.visits'
as $owner 'The owner reads the contacts' ask 'SELECT contact FROM clinic.visits'
as $owner 'Why the nurse may read' tarn explain-access $nurse clinic.visits --project "$project"
