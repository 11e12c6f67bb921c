"""Airflow's configuration, as the environment variables that it reads."""

import json

from tarn_host import FOLDER, SETTINGS, replace_file

DATABASE = FOLDER / "airflow.db"
PASSWORDS = FOLDER / "passwords.json"

# What an environment may override.
DEFAULTS = {
    "core-dags_are_paused_at_creation": "False",
    "core-load_examples": "False",
    "core-parallelism": "4",
    "dag_processor-parsing_processes": "1",
    "dag_processor-print_stats_interval": "0",
    "dag_processor-refresh_interval": "3",
    "logging-colored_console_log": "False",
    "metrics-otel_on": "False",
    "metrics-statsd_on": "False",
    "traces-otel_on": "False",
}


def fixed() -> dict[str, str]:
    """What it may not. The server refuses such overrides."""
    return {
        "api_auth-jwt_secret": SETTINGS["keys"]["tokens"],
        "api-secret_key": SETTINGS["keys"]["tokens"],
        "core-dags_folder": str(FOLDER / "gcs/dags"),
        "core-executor": "LocalExecutor",
        "core-fernet_key": SETTINGS["keys"]["fernet"],
        "core-plugins_folder": str(FOLDER / "gcs/plugins"),
        "core-simple_auth_manager_passwords_file": str(PASSWORDS),
        "core-simple_auth_manager_users": f"{SETTINGS['user']}:admin",
        "database-sql_alchemy_conn": f"sqlite:///{DATABASE}?timeout=60",
        "secrets-backend": "tarn_airflow.secret_manager.SecretManagerBackend",
    }


def variables() -> dict[str, str]:
    replace_file(PASSWORDS, json.dumps({SETTINGS["user"]: SETTINGS["keys"]["password"]}))
    options = DEFAULTS | SETTINGS["overrides"] | fixed()
    return {
        "AIRFLOW_HOME": str(FOLDER),
        **{f"AIRFLOW__{key.replace('-', '__', 1).upper()}": text for key, text in options.items()},
    }
