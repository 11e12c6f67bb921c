"""Runs in Spark: copies tables through the data source, and prints what each attempt gave."""

import json

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
found = {}


def read(target=None, **options):
    return spark.read.format("bigquery").options(**options).load(target)


def write(frame, table, mode="overwrite", **options):
    frame.write.format("bigquery").mode(mode).options(**options).save(table)


def failure(action):
    try:
        action()
    except Exception as error:
        return str(error)
    return "no failure"


every = read("d.every")
found["schema"] = every.schema.simpleString()
write(every, "d.same", "append")
write(every.drop("big", "clock", "doc", "place", "span"), "d.fresh", clusteredFields="n")
write(read("d.nothing"), "d.emptied")
write(spark.sql("SELECT map('k', 1) AS pairs, 1Y AS tiny, 0.5F AS half"), "d.narrow")

view = read(table="numbers", dataset="d", filter="n > 2")
found["view"] = [view.where("n = 3").count(), view.count()]
found["query"] = read(query="SELECT 6 * 7 AS answer").first().answer
found["hidden"] = failure(lambda: read("elsewhere.d.secret").collect())
found["option"] = failure(lambda: read("d.every", datePartition="20250101"))
found["clash"] = failure(lambda: write(spark.sql("SELECT 'x' AS n"), "d.same", "append"))
print("FOUND", json.dumps(found))
