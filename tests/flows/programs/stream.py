"""Streams the lines of a bucket's new files, and windows of ticks, into tables until stopped."""

import sys

import apache_beam as beam
from apache_beam.io import ReadFromBigQuery, WriteToBigQuery, fileio
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.pvalue import AsSingleton
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.window import FixedWindows


def count_ticks(ticks, seconds):
    return (
        ticks
        | f"Window {seconds}" >> beam.WindowInto(FixedWindows(seconds))
        | f"Key {seconds}" >> beam.Map(lambda _: (seconds, 1))
        | f"Sum {seconds}" >> beam.CombinePerKey(sum)
        | f"Row {seconds}" >> beam.MapTuple(lambda length, n: {"seconds": length, "n": n})
    )


pipeline = beam.Pipeline(options=PipelineOptions(streaming=True))
mark = pipeline | ReadFromBigQuery(query="SELECT '!' AS mark", use_standard_sql=True)
lines = (
    pipeline
    | fileio.MatchContinuously(f"gs://{sys.argv[1]}/in/*", interval=1)
    | "Path" >> beam.Map(lambda file: file.path)
    | beam.io.ReadAllFromText()
    | "Row" >> beam.Map(lambda line, mark: {"line": line + mark["mark"]}, AsSingleton(mark))
)
lines | "Insert" >> WriteToBigQuery("d.inserted", schema="line:STRING")
lines | "Load" >> WriteToBigQuery(
    "d.loaded", schema="line:STRING", method="FILE_LOADS", triggering_frequency=2
)
ticks = pipeline | PeriodicImpulse(fire_interval=1)
(
    [count_ticks(ticks, 3) | "Global 3" >> beam.WindowInto(beam.window.GlobalWindows())]
    + [count_ticks(ticks, 10**9) | "Global" >> beam.WindowInto(beam.window.GlobalWindows())]
    | beam.Flatten()
    | "Windows" >> WriteToBigQuery("d.windows", schema="seconds:INTEGER,n:INTEGER")
)
pipeline.run()
