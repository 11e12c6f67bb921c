resource "google_service_account" "loader" {
  account_id   = "ferry-loader"
  display_name = "Loader, ${var.edition}"
}

resource "google_service_account_key" "loader" {
  service_account_id = google_service_account.loader.name
}

resource "google_service_account_iam_member" "ana" {
  service_account_id = google_service_account.loader.name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = "user:ana@example.com"
}

resource "google_project_iam_custom_role" "lister" {
  role_id     = "tableLister"
  title       = "Lister, ${var.edition}"
  permissions = ["bigquery.tables.list"]
}

resource "google_project_iam_member" "jobs" {
  project = local.project
  role    = "roles/bigquery.jobUser"
  member  = google_service_account.loader.member
}

resource "google_bigquery_dataset" "shared" {
  dataset_id = "shared"
}

resource "google_bigquery_dataset_iam_member" "ana" {
  dataset_id = google_bigquery_dataset.shared.dataset_id
  role       = "roles/bigquery.dataViewer"
  member     = "user:ana@example.com"
}

resource "google_bigquery_dataset_access" "busy_ports" {
  dataset_id = google_bigquery_dataset.ferries.dataset_id

  view {
    project_id = local.project
    dataset_id = google_bigquery_dataset.reports.dataset_id
    table_id   = google_bigquery_table.busy_ports.table_id
  }
}

resource "google_bigquery_table_iam_member" "ana" {
  dataset_id = google_bigquery_dataset.ferries.dataset_id
  table_id   = google_bigquery_table.berths.table_id
  role       = "roles/bigquery.dataViewer"
  member     = "user:ana@example.com"
}

resource "google_bigquery_row_access_policy" "oban" {
  dataset_id       = google_bigquery_dataset.ferries.dataset_id
  table_id         = google_bigquery_table.crossings.table_id
  policy_id        = "oban"
  filter_predicate = "port = 'Oban'"
  grantees         = ["user:ana@example.com"]
}

resource "google_data_catalog_taxonomy" "privacy" {
  region                 = "us"
  display_name           = "Privacy"
  description            = var.edition
  activated_policy_types = ["FINE_GRAINED_ACCESS_CONTROL"]
}

resource "google_data_catalog_policy_tag" "person" {
  taxonomy     = google_data_catalog_taxonomy.privacy.id
  display_name = "Person"
}

resource "google_data_catalog_policy_tag_iam_member" "ana" {
  policy_tag = google_data_catalog_policy_tag.person.name
  role       = "roles/datacatalog.categoryFineGrainedReader"
  member     = "user:ana@example.com"
}

resource "google_bigquery_datapolicy_data_policy" "hashed" {
  location         = "us"
  data_policy_id   = "hashed"
  policy_tag       = google_data_catalog_policy_tag.person.name
  data_policy_type = "DATA_MASKING_POLICY"

  data_masking_policy {
    predefined_expression = "SHA256"
  }
}

resource "google_secret_manager_secret" "feed" {
  secret_id = "feed"
  labels    = { edition = var.edition }

  replication {
    auto {}
  }
}

resource "google_secret_manager_secret_version" "feed" {
  secret      = google_secret_manager_secret.feed.id
  secret_data = "high tide"
}

resource "google_logging_project_sink" "audit" {
  name        = "audit"
  description = var.edition
  destination = "bigquery.googleapis.com/${google_bigquery_dataset.shared.id}"
  filter      = "protoPayload.serviceName=\"secretmanager.googleapis.com\""
}
