# shellcheck shell=bash
# A perimeter that admits this machine, and lets no data out of the project.

gcloud projects create elsewhere --format=none
bq mk --dataset elsewhere:copies
gcloud access-context-manager policies create --organization=1 --title=clinic --format=none
echo '[{"ipSubnetworks": ["127.0.0.0/8"]}]' >"$scratch/level.yaml"
gcloud access-context-manager levels create on_site --policy=1 --title='On site' \
  --basic-level-spec="$scratch/level.yaml" --format=none
number=$(gcloud projects describe "$project" --format='value(projectNumber)')
gcloud access-context-manager perimeters create clinic --policy=1 --title=Clinic \
  --resources="projects/$number" --access-levels=on_site \
  --restricted-services=bigquery.googleapis.com,storage.googleapis.com --format=none

as $owner 'The owner reads inside the perimeter' ask 'SELECT * FROM clinic.rota'
as $owner 'The owner copies out of it' ask 'CREATE TABLE elsewhere.copies.rota AS FROM clinic.rota'
