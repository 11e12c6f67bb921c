# shellcheck shell=bash
# The catalog, the asset inventory and the audit trail.

gcloud data-catalog tag-templates create review --location=us \
  --field=id=approved,type=bool --format=none
entry=$(gcloud data-catalog entries lookup "bigquery.table.\`$project\`.figures.wards" \
  --format='value(name)')
echo '{"approved": true}' >"$scratch/tag.json"
gcloud data-catalog tags create --entry="$entry" --tag-file="$scratch/tag.json" \
  --tag-template="projects/$project/locations/us/tagTemplates/review" --format=none

search() { gcloud data-catalog search "$1" --include-project-ids="$project" --format='value(linkedResource)'; }
as $inspector 'The inspector searches for a column' search column:minutes
as $owner 'The owner searches for a tag' search tag:review.approved=true
as $owner 'Where the nurse has a role' gcloud asset search-all-iam-policies \
  --query="policy:${nurse#user:}" --format='value(resource)'
as $owner "The inspector's calls" gcloud logging read \
  "protoPayload.authenticationInfo.principalEmail=\"${inspector#user:}\"" \
  --format='value(protoPayload.methodName, protoPayload.status.message)'
as $owner 'The refusals in the sink' ask '
  SELECT DISTINCT protopayload_auditlog.authenticationInfo.principalEmail AS refused
  FROM trail.cloudaudit_googleapis_com_data_access WHERE severity = "ERROR"'
