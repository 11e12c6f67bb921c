resource "google_storage_bucket" "landing" {
  name                        = "${local.project}-landing"
  location                    = "US"
  force_destroy               = true
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  labels                      = { edition = var.edition }

  versioning {
    enabled = true
  }
  lifecycle_rule {
    condition {
      age = 90
    }
    action {
      type = "Delete"
    }
  }
  lifecycle_rule {
    condition {
      age = 30
    }
    action {
      type          = "SetStorageClass"
      storage_class = "NEARLINE"
    }
  }
  cors {
    origin          = ["https://ferries.example.com"]
    method          = ["GET", "PUT"]
    response_header = ["Content-Type"]
    max_age_seconds = 600
  }
}

resource "google_storage_bucket" "plain" {
  name     = "${local.project}-plain"
  location = "europe-north1"
}

resource "google_storage_bucket_object" "ports" {
  bucket       = google_storage_bucket.landing.name
  name         = "ports/all.csv"
  content      = "port,berths\nOban,3\nMallaig,2\n"
  content_type = "text/csv"
  metadata     = { origin = "pier" }
}

resource "google_storage_bucket_iam_member" "loader" {
  bucket = google_storage_bucket.landing.name
  role   = "roles/storage.objectViewer"
  member = google_service_account.loader.member
}

resource "google_storage_hmac_key" "loader" {
  service_account_email = google_service_account.loader.email
}

resource "google_bigquery_connection" "lake" {
  connection_id = "lake"
  location      = "US"
  description   = var.edition
  cloud_resource {}
}

resource "google_storage_bucket_iam_binding" "connection" {
  bucket  = google_storage_bucket.landing.name
  role    = "roles/storage.objectUser"
  members = ["serviceAccount:${google_bigquery_connection.lake.cloud_resource[0].service_account_id}"]
}

resource "google_bigquery_table" "ports" {
  dataset_id          = google_bigquery_dataset.ferries.dataset_id
  table_id            = "ports"
  deletion_protection = false

  external_data_configuration {
    source_format = "CSV"
    autodetect    = true
    source_uris   = ["gs://${google_storage_bucket.landing.name}/${google_storage_bucket_object.ports.name}"]
    csv_options {
      quote             = "\""
      skip_leading_rows = 1
    }
  }
}

resource "google_bigquery_job" "first_load" {
  job_id = "first-load"

  load {
    source_uris = ["gs://${google_storage_bucket.landing.name}/${google_storage_bucket_object.ports.name}"]
    autodetect  = true
    destination_table {
      project_id = local.project
      dataset_id = google_bigquery_dataset.ferries.dataset_id
      table_id   = "loaded_ports"
    }
    skip_leading_rows = 1
  }
}
