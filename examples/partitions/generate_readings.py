"""Writes a year of weather buoy readings, a Parquet file a month, into the folder given."""

import calendar
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

YEAR = 2023
BUOYS = 60


def month_of_readings(month: int, dice: random.Random) -> pa.Table:
    start = datetime(YEAR, month, 1, tzinfo=UTC)
    hours = 24 * calendar.monthrange(YEAR, month)[1]
    times = [start + timedelta(hours=hour) for hour in range(0, hours, 2)]
    count = BUOYS * len(times)
    return pa.table(
        {
            "buoy": list(range(BUOYS)) * len(times),
            "taken_at": [time for time in times for _ in range(BUOYS)],
            "wave_metres": [round(dice.gammavariate(2, 0.8), 2) for _ in range(count)],
            "water_celsius": [round(dice.gauss(9, 2), 1) for _ in range(count)],
        }
    )


def main(folder: Path) -> None:
    dice = random.Random(2)
    for month in range(1, 13):
        pq.write_table(month_of_readings(month, dice), folder / f"{YEAR}-{month:02}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
