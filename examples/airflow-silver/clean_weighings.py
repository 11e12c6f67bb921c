"""Each day, rebuilds the Silver weighings from the Bronze ones, and checks the result."""

from datetime import datetime

from airflow.sdk import DAG, Variable, task
from google.cloud import bigquery

CLEAN = """
CREATE OR REPLACE TABLE hives_silver.weighings AS
SELECT DISTINCT * FROM (
  SELECT
    LOWER(TRIM(hive)) AS hive,
    SAFE_CAST(day AS DATE) AS day,
    SAFE_CAST(REPLACE(kilos, ',', '.') AS NUMERIC) AS kilos
  FROM hives_bronze.weighings)
WHERE day IS NOT NULL AND kilos <= @heaviest
"""


def clean() -> None:
    heaviest = bigquery.ScalarQueryParameter("heaviest", "NUMERIC", Variable.get("heaviest_hive"))
    settings = bigquery.QueryJobConfig(query_parameters=[heaviest])
    bigquery.Client().query_and_wait(CLEAN, job_config=settings)


def check() -> None:
    if bigquery.Client().get_table("hives_silver.weighings").num_rows == 0:
        raise ValueError("No weighing survived the cleaning")


with DAG("clean_weighings", schedule="@daily", start_date=datetime(2024, 1, 1)):
    task(clean)() >> task(check)()
