"""Writes three days of parcels, as Parquet in Hive-style folders, into the folder given."""

import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

PARCELS_A_DAY = 15_000
DAYS = [datetime(2024, 10, 30), datetime(2024, 10, 31), datetime(2024, 11, 1)]
DEPOTS = ["Aldwick", "Brayford", "Cotmere", "Dunholt"]
SERVICES = ["economy", "next day", "chilled"]
STATES = ["delivered", "in transit", "returned"]


def day_of_parcels(day: datetime, dice: random.Random) -> pa.Table:
    numbers = range(PARCELS_A_DAY)
    times = [day + timedelta(seconds=dice.randrange(86_400)) for _ in numbers]
    return pa.table(
        {
            "parcel_id": [f"{day:%m%d}-{number:05}" for number in numbers],
            "depot": dice.choices(DEPOTS, k=PARCELS_A_DAY),
            "service": dice.choices(SERVICES, k=PARCELS_A_DAY),
            "state": dice.choices(STATES, [12, 3, 1], k=PARCELS_A_DAY),
            "grams": [dice.randint(50, 20_000) for _ in numbers],
            # Zoneless nanoseconds, as pandas writes times.
            "collected_at": pa.array(times, pa.timestamp("ns")),
        }
    )


def main(folder: Path) -> None:
    dice = random.Random(3)
    for day in DAYS:
        place = folder / f"parcels/year={day:%Y}/month={day:%m}/day={day:%d}"
        place.mkdir(parents=True)
        pq.write_table(day_of_parcels(day, dice), place / "part-0.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
