"""Writes a town library's books and loans as CSV files into the folder given."""

import csv
import random
import sys
from collections.abc import Sequence
from pathlib import Path

BOOKS = 500
LOANS = 30_000
REPEATED_LINES = 90
SUBJECTS = ["Tides", "Mosses", "Clocks", "Bridges", "Kites"]
STATES = ["out", "returned", "overdue"]


def write(path: Path, header: str, rows: Sequence[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def loan(number: int, dice: random.Random) -> list[object]:
    state = dice.choice(STATES)
    spelling = dice.choices([state, state.upper(), f" {state.title()} "], [18, 1, 1])[0]
    card = "lost card" if number % 700 == 0 else dice.randint(1000, 4999)
    return [number, card, dice.randint(1, BOOKS), spelling]


def main(folder: Path) -> None:
    dice = random.Random(1)
    books = [
        [number, f"{dice.choice(SUBJECTS)}, volume {number}", dice.randint(450, 4000) / 100]
        for number in range(1, BOOKS + 1)
    ]
    write(folder / "books/all.csv", "book_id title price", books)
    loans = [loan(number, dice) for number in range(1, LOANS + 1)]
    loans += dice.sample(loans, REPEATED_LINES)
    for desk, rows in (("north", loans[: LOANS // 2]), ("south", loans[LOANS // 2 :])):
        write(folder / f"loans/{desk}.csv", "loan_id card book_id state", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
