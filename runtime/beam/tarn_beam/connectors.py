"""Importing this points at Tarn those parts of Beam that the variables of `tarn env` miss."""

from typing import NoReturn

from apache_beam.io.gcp import gce_metadata_util
from apache_beam.io.gcp.internal.clients.bigquery import BigqueryV2
from apache_beam.utils.subprocess_server import JavaJarServer
from tarn_host import ENDPOINT, SETTINGS

from tarn_beam.job import Refusal


def refuse_java(*_arguments: object, **_options: object) -> NoReturn:
    raise Refusal(
        "Tarn does not implement Beam's transforms that are written in Java, "
        "such as SqlTransform and WriteToBigQuery's STORAGE_WRITE_API"
    )


BigqueryV2.BASE_URL = f"{ENDPOINT}/bigquery/v2/"
# Beam asks a metadata server for this, to label the BigQuery jobs that it starts.
gce_metadata_util.fetch_dataflow_job_id = lambda: SETTINGS["id"]
JavaJarServer.local_jar = refuse_java
