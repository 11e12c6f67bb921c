"""A pipeline's options: those that are refused, and the defaults that Dataflow would give."""

import json
import logging
import re
from importlib import metadata
from pathlib import Path

from apache_beam.io.gcp.gcsio import get_or_create_default_gcs_bucket
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    WorkerOptions,
)
from google.api_core.exceptions import GoogleAPICallError
from packaging.requirements import Requirement
from tarn_host import SETTINGS

from tarn_beam.job import Refusal

REFUSED = {
    GoogleCloudOptions: "create_from_snapshot dataflow_kms_key dataflow_service_options "
    "impersonate_service_account no_auth template_location transform_name_mapping update",
    SetupOptions: "extra_packages prebuild_sdk_container_engine",
    WorkerOptions: "sdk_container_image sdk_harness_container_image_overrides "
    "sdk_harness_log_level_overrides worker_harness_container_image",
}


def refuse_unimplemented(options: PipelineOptions) -> None:
    for view, names in REFUSED.items():
        for name in names.split():
            if getattr(options.view_as(view), name):
                raise Refusal(f"Tarn does not implement the pipeline option --{name}")
    if options.view_as(SetupOptions).sdk_location not in ("default", "container"):
        raise Refusal("Tarn does not implement the pipeline option --sdk_location")
    account = options.view_as(GoogleCloudOptions).service_account_email
    if account and account != SETTINGS["account"]:
        raise Refusal(f"To run the pipeline as {account}, start it with --service-account")


def is_installed(requirement: Requirement) -> bool:
    try:
        return metadata.version(requirement.name) in requirement.specifier
    except metadata.PackageNotFoundError:
        return False


def check_requirements(path: str) -> None:
    """The workers are this process, so what they need must be installed already."""
    for line in Path(path).read_text().splitlines():
        text = re.sub(r"(^|\s)(#|--).*|\\$", "", line).strip()
        if not text:
            continue
        requirement = Requirement(text)
        applies = requirement.marker is None or requirement.marker.evaluate()
        if applies and not is_installed(requirement):
            raise Refusal(
                f"{path} requires {text}. Install it in the folder that `tarn engines list` "
                "gives for beam"
            )


def default_temp_location(cloud: GoogleCloudOptions) -> str | None:
    try:
        return f"gs://{get_or_create_default_gcs_bucket(cloud).name}"
    except GoogleAPICallError as error:
        logging.warning("The pipeline has no --temp_location: %s", error.message)
        return None


def complete_options(options: PipelineOptions) -> None:
    refuse_unimplemented(options)
    setup = options.view_as(SetupOptions)
    if setup.requirements_file:
        check_requirements(setup.requirements_file)
    # Workers that are processes of their own import these.
    setup.beam_plugins = [*(setup.beam_plugins or []), "tarn_beam.connectors"]
    if level := options.view_as(WorkerOptions).default_sdk_harness_log_level:
        logging.getLogger().setLevel(int(level) if level.isdigit() else level.upper())
    cloud = options.view_as(GoogleCloudOptions)
    cloud.project = cloud.project or SETTINGS["project"]
    cloud.region = cloud.region or SETTINGS["location"]
    cloud.job_name = cloud.job_name or SETTINGS["name"]
    cloud.temp_location = (
        cloud.temp_location or cloud.staging_location or default_temp_location(cloud)
    )


def labels_of(options: PipelineOptions) -> dict[str, str]:
    labels: dict[str, str] = {}
    for label in options.view_as(GoogleCloudOptions).labels or []:
        labels |= json.loads(label) if label.startswith("{") else [label.partition("=")[::2]]
    return labels
