# shellcheck shell=bash
# The staff may run jobs, through a group that holds a custom role on the project's folder.

folder=$(gcloud resource-manager folders create --display-name=care --organization=1 \
  --format='value(name)')
folder=${folder#folders/}
curl --silent --fail-with-body --request PUT "$BIGQUERY_EMULATOR_HOST/v1/projects/$project" \
  --data '{"parent": {"type": "folder", "id": "'"$folder"'"}}' >/dev/null
gcloud identity groups create staff@example.com --organization=1 --format=none
for member in $nurse $inspector; do
  gcloud identity groups memberships add --group-email=staff@example.com \
    --member-email="${member#user:}" --format=none
done
gcloud iam roles create asker --organization=1 --permissions=bigquery.jobs.create --format=none
gcloud resource-manager folders add-iam-policy-binding "$folder" \
  --member=group:staff@example.com --role=organizations/1/roles/asker --format=none

# The staff's audit entries, from all projects in the folder, go to a dataset too.
sql 'CREATE SCHEMA trail'
gcloud logging sinks create trail "bigquery.googleapis.com/projects/$project/datasets/trail" \
  --folder="$folder" --include-children --use-partitioned-tables \
  --log-filter='protoPayload.authenticationInfo.principalEmail:"@example.com"'
writer=$(gcloud logging sinks describe trail --folder="$folder" --format='value(writerIdentity)')
sql "GRANT \`roles/bigquery.dataEditor\` ON SCHEMA trail TO '$writer'"
