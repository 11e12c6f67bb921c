"""Merges each price list that lands in the bucket into `market.prices`."""

import re
from typing import Any

import functions_framework
from google.cloud import bigquery

PRICE_LIST = re.compile(r"prices-\d{4}-\d{2}-\d{2}\.csv")
MERGE = """
CREATE TABLE IF NOT EXISTS market.prices (item STRING, price NUMERIC, listed_in STRING);
MERGE market.prices AS known USING `{staging}` AS listed ON known.item = listed.item
WHEN MATCHED AND known.price != listed.price THEN UPDATE SET price = listed.price, listed_in = @file
WHEN NOT MATCHED THEN INSERT VALUES (listed.item, listed.price, @file);
DROP TABLE `{staging}`;
"""

client = bigquery.Client()


@functions_framework.cloud_event  # type: ignore[untyped-decorator]
def merge_prices(event: Any) -> None:
    bucket, name = event.data["bucket"], event.data["name"]
    if not PRICE_LIST.fullmatch(name):
        print(f"Skipped {name}: not a price list")
        return
    staging = f"market.staging_{event.data['generation']}"
    load = bigquery.LoadJobConfig(
        schema=[bigquery.SchemaField("item", "STRING"), bigquery.SchemaField("price", "NUMERIC")],
        skip_leading_rows=1,
        write_disposition="WRITE_TRUNCATE",
    )
    client.load_table_from_uri(f"gs://{bucket}/{name}", staging, job_config=load).result()
    file = bigquery.ScalarQueryParameter("file", "STRING", name)
    config = bigquery.QueryJobConfig(query_parameters=[file])
    client.query_and_wait(MERGE.format(staging=staging), job_config=config)
    print(f"Merged {name}")
