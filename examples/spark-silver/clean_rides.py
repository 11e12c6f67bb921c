"""Cleans the Bronze table of rides into the Silver one, and files the rides that it cannot read."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as f

spark = SparkSession.builder.appName("clean rides").getOrCreate()
bronze = spark.read.format("bigquery").load("cycles_bronze.rides")

formats = ("yyyy-MM-dd HH:mm:ss", "dd/MM/yyyy HH:mm:ss")
rides = (
    bronze.dropDuplicates(["ride_id"])
    .select(
        "ride_id",
        f.initcap(f.trim("dock")).alias("dock"),
        f.coalesce(*(f.try_to_timestamp("started", f.lit(form)) for form in formats)).alias(
            "started"
        ),
        f.col("minutes").try_cast("long").alias("minutes"),
        f.translate("fare", "£", "").try_cast("decimal(6, 2)").alias("fare"),
    )
    .cache()
)
silver = rides.dropna()
rejects = bronze.join(silver, "ride_id", "left_anti")

silver.write.format("bigquery").mode("overwrite").option("partitionField", "started").save(
    "cycles_silver.rides"
)
rejects.write.mode("overwrite").json(sys.argv[1])
print(f"Kept {silver.count()} of {rides.count()} rides")
