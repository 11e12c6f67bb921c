"""Writes a week of a bicycle hire scheme's rides, as its docks report them, into a folder."""

import csv
import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

DOCKS = ["Corn Exchange", "Ferry Steps", "Mill Lane", "Observatory"]
RIDES = 5_000


def main(folder: Path) -> None:
    chance = random.Random(7)
    with (folder / "rides.csv").open("w", newline="") as file:
        lines = csv.writer(file)
        for number in range(RIDES):
            start = datetime(2025, 6, 2) + timedelta(seconds=chance.randrange(7 * 86_400))
            dock = chance.choice(DOCKS)
            line = [
                f"R{number:05}",
                chance.choice([dock, dock.upper(), f" {dock.lower()} "]),
                start.strftime(chance.choice(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S"])),
                "n/a" if number % 100 == 0 else str(chance.randrange(3, 90)),
                f"£{chance.randrange(100, 900) / 100:.2f}",
            ]
            lines.writerows([line] * (2 if number % 40 == 1 else 1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
