resource "google_project_service" "bigquery" {
  service            = "bigquery.googleapis.com"
  disable_on_destroy = false
}

resource "google_bigquery_dataset" "ferries" {
  dataset_id                 = "ferries"
  location                   = "US"
  description                = var.edition
  labels                     = { team = "harbour" }
  max_time_travel_hours      = 72
  delete_contents_on_destroy = true
}

resource "google_bigquery_dataset" "reports" {
  dataset_id                  = "reports"
  friendly_name               = "Reports"
  default_table_expiration_ms = 86400000

  access {
    role          = "OWNER"
    user_by_email = google_service_account.loader.email
  }
  access {
    role          = "READER"
    special_group = "projectReaders"
  }
}

resource "google_bigquery_table" "crossings" {
  dataset_id          = google_bigquery_dataset.ferries.dataset_id
  table_id            = "crossings"
  description         = var.edition
  clustering          = ["port"]
  deletion_protection = false

  time_partitioning {
    type  = "DAY"
    field = "sailed"
  }
  table_constraints {
    primary_key {
      columns = ["id"]
    }
  }
  schema = jsonencode(concat(
    [
      { name = "id", type = "INT64", mode = "REQUIRED" },
      { name = "port", type = "STRING", description = "Where it left from" },
      { name = "sailed", type = "TIMESTAMP", defaultValueExpression = "CURRENT_TIMESTAMP()" },
      { name = "fare", type = "NUMERIC", precision = "8", scale = "2" },
      { name = "skipper", type = "STRING", policyTags = { names = [google_data_catalog_policy_tag.person.name] } },
      { name = "vehicles", type = "RECORD", mode = "REPEATED", fields = [{ name = "metres", type = "FLOAT64" }] },
    ],
    var.edition == "first" ? [] : [{ name = "late", type = "BOOL" }],
  ))
}

resource "google_bigquery_table" "berths" {
  dataset_id          = google_bigquery_dataset.ferries.dataset_id
  table_id            = "berths"
  schema              = jsonencode([{ name = "number", type = "INTEGER" }])
  deletion_protection = false

  range_partitioning {
    field = "number"
    range {
      start    = 0
      end      = 100
      interval = 10
    }
  }
}

resource "google_bigquery_table" "busy_ports" {
  dataset_id          = google_bigquery_dataset.reports.dataset_id
  table_id            = "busy_ports"
  deletion_protection = false

  view {
    query          = "SELECT port, '${var.edition}' AS edition FROM `${local.project}.ferries.${google_bigquery_table.crossings.table_id}`"
    use_legacy_sql = false
  }
}

resource "google_bigquery_table" "berth_counts" {
  dataset_id          = google_bigquery_dataset.ferries.dataset_id
  table_id            = "berth_counts"
  deletion_protection = false

  materialized_view {
    query = "SELECT number, COUNT(*) AS n FROM `${local.project}.ferries.${google_bigquery_table.berths.table_id}` GROUP BY number"
  }
}

resource "google_bigquery_routine" "knots" {
  dataset_id      = google_bigquery_dataset.ferries.dataset_id
  routine_id      = "knots"
  routine_type    = "SCALAR_FUNCTION"
  language        = "SQL"
  description     = var.edition
  definition_body = "kmh / 1.852"

  arguments {
    name      = "kmh"
    data_type = jsonencode({ typeKind = "FLOAT64" })
  }
}

resource "google_bigquery_routine" "clear" {
  dataset_id      = google_bigquery_dataset.ferries.dataset_id
  routine_id      = "clear"
  routine_type    = "PROCEDURE"
  language        = "SQL"
  definition_body = "BEGIN TRUNCATE TABLE ferries.${google_bigquery_table.berths.table_id}; END"
}

resource "google_bigquery_routine" "berths_from" {
  dataset_id      = google_bigquery_dataset.ferries.dataset_id
  routine_id      = "berths_from"
  routine_type    = "TABLE_VALUED_FUNCTION"
  language        = "SQL"
  definition_body = "SELECT number FROM `${local.project}.ferries.${google_bigquery_table.berths.table_id}` WHERE number >= least"

  arguments {
    name      = "least"
    data_type = jsonencode({ typeKind = "INT64" })
  }
}

resource "google_bigquery_data_transfer_config" "nightly" {
  display_name           = "Nightly count, ${var.edition}"
  location               = "us"
  data_source_id         = "scheduled_query"
  schedule               = "every day 03:00"
  destination_dataset_id = google_bigquery_dataset.ferries.dataset_id
  service_account_name   = google_service_account.loader.email
  params = {
    query                           = "SELECT COUNT(*) AS n FROM ferries.berths"
    destination_table_name_template = "counts"
    write_disposition               = "WRITE_APPEND"
  }
}

resource "google_bigquery_reservation" "batch" {
  name          = "batch"
  location      = "US"
  slot_capacity = var.edition == "first" ? 100 : 200
  edition       = "ENTERPRISE"
}

resource "google_bigquery_reservation_assignment" "batch" {
  reservation = google_bigquery_reservation.batch.id
  assignee    = "projects/${local.project}"
  job_type    = "PIPELINE"
}
