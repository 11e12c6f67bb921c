"""Airflow's connections and variables, from Secret Manager, as the environment's account."""

import base64
import json
import logging
import re
import urllib.error
import urllib.request
from http import HTTPStatus

from airflow.secrets import BaseSecretsBackend
from tarn_host import ENDPOINT, SETTINGS

log = logging.getLogger(__name__)


class SecretManagerBackend(BaseSecretsBackend):  # type: ignore[misc]
    """Its options, and so the secrets' names, are those of the Google provider's backend."""

    def __init__(
        self,
        connections_prefix: str | None = "airflow-connections",
        variables_prefix: str | None = "airflow-variables",
        sep: str = "-",
        project_id: str | None = None,
    ) -> None:
        super().__init__()
        self.connections_prefix, self.variables_prefix = connections_prefix, variables_prefix
        self.separator = sep
        self.project = project_id or SETTINGS["project"]

    def get_conn_value(self, conn_id: str) -> str | None:
        return self.latest(self.connections_prefix, conn_id)

    def get_variable(self, key: str) -> str | None:
        return self.latest(self.variables_prefix, key)

    def latest(self, prefix: str | None, name: str) -> str | None:
        """None leaves Airflow to look in its variables and its database."""
        secret = self.separator.join([prefix, name]) if prefix else name
        if prefix is None or not re.fullmatch(r"[\w-]+", secret, re.ASCII):
            return None
        url = f"{ENDPOINT}/v1/projects/{self.project}/secrets/{secret}/versions/latest:access"
        try:
            with urllib.request.urlopen(url, timeout=60) as reply:
                return base64.b64decode(json.load(reply)["payload"].get("data", "")).decode()
        except urllib.error.HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                log.warning("Cannot read %s: %s", secret, json.load(error)["error"]["message"])
            return None
