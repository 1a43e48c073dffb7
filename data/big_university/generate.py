"""Write Big_University_DB/student.csv: invented students who generalise to the textbook's tuples.

Run as `python data/big_university/generate.py`.
"""

import csv
import random
import tomllib
from datetime import timedelta
from pathlib import Path

FOLDER = Path(__file__).parent / "Big_University_DB"

# Standing, gender, faculty, birth country, age range, grade and count.
TUPLES = [
    ("graduate", "M", "Science", "Canada", "20-25", "Very_good", 16),
    ("graduate", "F", "Science", "Foreign", "25-30", "Excellent", 47),
    ("graduate", "M", "Engineering", "Foreign", "25-30", "Excellent", 18),
    ("graduate", "M", "Science", "Canada", "20-25", "Excellent", 21),
    ("graduate", "F", "Engineering", "Canada", "20-25", "Excellent", 18),
    ("undergraduate", "M", "Science", "Foreign", "<20", "Very_good", 18),
    ("undergraduate", "F", "Business", "Canada", "<20", "Fair", 20),
    ("undergraduate", "M", "Business", "Canada", "<20", "Fair", 22),
    ("undergraduate", "F", "Science", "Canada", "20-25", "Fair", 24),
    ("undergraduate", "M", "Engineering", "Foreign", "20-25", "Very_good", 22),
    ("undergraduate", "F", "Engineering", "Canada", "<20", "Excellent", 24),
]
AGES = {"<20": (17, 19), "20-25": (20, 24), "25-30": (25, 29)}
GPAS = {"Fair": (220, 299), "Very_good": (340, 369), "Excellent": (370, 400)}
FIRST_NAMES = {
    "F": "Ana Beth Chloe Dana Elif Fay Grace Hana Iris Jia Kira Lena Mei Nora Priya Rosa",
    "M": "Adam Ben Carl Dev Emil Finn Glen Hugo Ivan Jon Kenji Luis Max Noel Omar Raj",
}
SURNAMES = "Abbot Birch Costa Dale Egan Frost Gill Hart Ito Jung Kerr Lam Moss Nair Ortiz Park"
STREETS = "Alder Birch Cedar Elm Fir Hazel Larch Maple Oak Pine Spruce Willow"
TOWNS = ("Burnaby", "Richmond", "Surrey", "Vancouver")
HEADER = "name status gender major birth_place birth_date residence phone# gpa"


def students() -> list[list[str]]:
    given = tomllib.loads((FOLDER / "hierarchies.toml").read_text("utf-8"))
    levels = given["levels"]
    regions, countries = (level["values"] for level in levels["birth_place"])
    towns: dict[str, list[str]] = {"Canada": [], "Foreign": []}
    for region, members in regions.items():
        towns["Canada" if region in countries["Canada"] else "Foreign"] += members
    chance = random.Random(2003)
    names = {
        gender: chance.sample([f"{a} {b}" for a in firsts.split() for b in SURNAMES.split()], 256)
        for gender, firsts in FIRST_NAMES.items()
    }
    rows: list[list[str]] = []
    for standing, gender, faculty, country, ages, grade, count in TUPLES:
        for _ in range(count):
            year = given["as_of"].year - chance.randint(*AGES[ages])
            street = f"{chance.randint(100, 9999)} {chance.choice(STREETS.split())} St"
            row = [
                names[gender].pop(),
                chance.choice(levels["status"][0]["values"][standing]),
                gender,
                chance.choice(levels["major"][0]["values"][faculty]),
                chance.choice(towns[country]),
                str(given["as_of"].replace(year=year) - timedelta(chance.randint(0, 364))),
                f"{street}, {chance.choice(TOWNS)}",
                # 555-0100 to 555-0199 are set aside for fiction.
                f"{('604', '778', '250')[len(rows) // 100]}-555-01{len(rows) % 100:02}",
                f"{chance.randint(*GPAS[grade]) / 100:.2f}",
            ]
            rows.append(row)
    chance.shuffle(rows)
    return rows


if __name__ == "__main__":
    with (FOLDER / "student.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([HEADER.split(), *students()])
