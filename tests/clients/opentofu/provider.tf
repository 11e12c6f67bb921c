terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  universe_domain = "tarn.localhost"
}

data "google_project" "this" {}

variable "edition" {
  description = "Changed between two runs, so that resources are updated in place."
  default     = "first"
}

locals {
  project = data.google_project.this.project_id
}
