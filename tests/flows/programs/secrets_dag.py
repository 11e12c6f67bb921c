"""Writes what a task can see of Secret Manager, and whom it acts as, to d.seen."""

from airflow.sdk import DAG, Connection, Variable, task
from google.cloud import bigquery

with DAG("secrets"):

    @task
    def look():
        hidden = Variable.get("hidden", default="unset")
        bigquery.Client().query_and_wait(
            "CREATE TABLE d.seen AS "
            f"SELECT '{Connection.get('shop').password}' a, '{hidden}' b, SESSION_USER() c"
        )

    look()
