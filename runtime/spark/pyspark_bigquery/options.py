"""The options of a read or a write, under the names that Google's connector gives them."""

import os
from collections.abc import Mapping

from google.cloud import bigquery

SHARED = "path table dataset project parentProject"
# They choose among ways that give the same rows.
HARMLESS = (
    "viewsEnabled materializationProject materializationDataset readDataFormat writeMethod "
    "intermediateFormat enableListInference useAvroLogicalTypes"
)


class Options:
    def __init__(self, given: Mapping[str, str], known: str) -> None:
        self.values = {name.lower(): value for name, value in given.items()}
        unknown = self.values.keys() - f"{SHARED} {HARMLESS} {known}".lower().split()
        if unknown:
            names = ", ".join(sorted(unknown))
            raise ValueError(f"Tarn's bigquery data source does not implement the option {names}")
        self.billing_project = self.get("parentProject") or os.environ["GOOGLE_CLOUD_PROJECT"]

    def get(self, name: str) -> str:
        return self.values.get(name.lower(), "")

    def flag(self, name: str) -> bool:
        value = self.get(name).lower()
        if value not in ("", "true", "false"):
            raise ValueError(f"The option {name} must be true or false")
        return value == "true"

    def target(self) -> str:
        """What `load`, `save` or the option `table` was given."""
        return self.get("table") or self.get("path")

    def table_id(self) -> str:
        parts = self.target().strip("`").replace(":", ".").split(".")
        if len(parts) == 1:
            parts.insert(0, self.get("dataset"))
        if len(parts) == 2:
            parts.insert(0, self.get("project") or self.billing_project)
        if len(parts) != 3 or not all(parts):
            raise ValueError("Name the table as [PROJECT.]DATASET.TABLE")
        return ".".join(parts)

    def client(self) -> bigquery.Client:
        return bigquery.Client(project=self.billing_project)
