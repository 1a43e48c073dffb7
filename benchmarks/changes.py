"""Changes between versions: planted faults are named, and harmless changes raise no alarm."""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tablesurvey
from benchmarks.measuring import print_header, print_row
from benchmarks.periods import DEVELOPED_ON, HELD_OUT, Planted, plant, read_periods
from tablesurvey.flows.replaying import Replayed, follow
from tablesurvey.flows.settings import Settings
from tablesurvey.reports.words.changes import change_text
from tablesurvey.tasks.drift import Baseline, Change
from tablesurvey.tasks.drift.results import UnitChange
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped

Fault = Callable[[pl.DataFrame], pl.DataFrame]
Entries = list[dict[str, Any]]

# Each fault, with the kind of alarm and the columns that it must name.
FAULTS: dict[str, tuple[Fault, str, set[str]]] = {
    "distance in kilometres": (
        lambda rows: rows.with_columns(pl.col("distance") * 1.609344),
        "unit_change",
        {"distance"},
    ),
    "carrier UA recoded UAL": (
        lambda rows: rows.with_columns(pl.col("carrier").replace("UA", "UAL")),
        "recoded_category",
        {"carrier"},
    ),
    "dep_delay missing for origin LGA": (
        lambda rows: rows.with_columns(pl.when(pl.col("origin") != "LGA").then("dep_delay")),
        "missing_values",
        {"dep_delay", "origin"},
    ),
    "air_time renamed": (
        lambda rows: rows.rename({"air_time": "minutes_aloft"}),
        "renamed_column",
        {"air_time", "minutes_aloft"},
    ),
    "one day loaded twice": (
        lambda rows: pl.concat([rows, rows.filter(pl.col("day") == 15)]),
        "duplicate_rows",
        {"day"},
    ),
}
N_SPLITS = 3
CAUSES = ("unit_change", "swapped_columns", "recoded_category", "duplicate_rows")
FACTORS = {"×1000": 1000, "kilograms to pounds": 2.20462}


def survey(rows: pl.DataFrame, previous: Any = None) -> Any:
    # Only the leading variant takes part in a comparison.
    return tablesurvey.survey(rows, variants=["auto"], previous=previous)


def alarms(document: dict[str, Any]) -> Entries:
    return [change for change in document["changes"] if change["severity"] == "alarm"]


def n_named(found: Entries, planted: list[str]) -> int:
    return sum(
        any(a["kind"] == kind and columns <= set(a["variables"]) for a in found)
        for _, kind, columns in (FAULTS[name] for name in planted)
    )


def planted_faults(months: dict[int, pl.DataFrame]) -> None:
    june = survey(months[6])
    print_header("June against July with", "Planted", "Named", "Alarms", "Notes")
    cases = {"nothing": [], **{name: [name] for name in FAULTS}, "all five": list(FAULTS)}
    for label, planted in cases.items():
        july = months[7]
        for name in planted:
            july = FAULTS[name][0](july)
        document = survey(july, june).to_dict()
        found = alarms(document)
        n_notes = len(document["changes"]) - len(found)
        print_row([label, len(planted), n_named(found, planted), len(found), n_notes])
    print()
    for alarm in found:
        print("-", alarm["text"])


def grown_table(months: dict[int, pl.DataFrame]) -> None:
    half_year = pl.concat(months[month] for month in range(1, 7))
    before = survey(half_year)
    print_header("July shuffled into January to June with", "Planted", "Named", "Alarms")
    for name in ["nothing", *(name for name in FAULTS if "renamed" not in name)]:
        planted = [name] if name in FAULTS else []
        july = FAULTS[name][0](months[7]) if planted else months[7]
        rows = pl.concat([half_year, july], how="vertical_relaxed")
        found = alarms(survey(rows.sample(fraction=1, shuffle=True, seed=0), before).to_dict())
        print_row([name, len(planted), n_named(found, planted), len(found)])


def month_after_month(months: dict[int, pl.DataFrame]) -> None:
    print_header("Months of flights in turn", "Alarms", "Notes", "Cluster ids kept")
    previous = survey(months[1])
    for earlier, later in pairwise(months):
        current = survey(months[later], previous)
        document = current.to_dict()
        n_alarms = len(alarms(document))
        old_ids = ids(previous)
        kept = f"{len(old_ids & ids(current))} of {len(old_ids)}"
        print_row([f"{earlier} to {later}", n_alarms, len(document["changes"]) - n_alarms, kept])
        previous = current


def ids(surveyed: Any) -> set[int]:
    return {cluster["id"] for cluster in surveyed.to_dict()["clusters"]}


def random_halves(folder: Path) -> None:
    print_header(
        f"Random halves, {N_SPLITS} splits", "Alarms", "Notes", "Same ids", "Rows with the same id"
    )
    for path in sorted(p for p in folder.iterdir() if p.suffix not in (".md", ".json")):
        rows = tablesurvey.read_table(path)
        n_alarms = n_entries = n_same = 0
        agreements = []
        for seed in range(N_SPLITS):
            chosen = np.random.default_rng(seed).permutation(rows.height) < rows.height // 2
            first = survey(rows.filter(chosen))
            second = survey(rows.filter(~chosen), first)
            document = second.to_dict()
            n_alarms += len(alarms(document))
            n_entries += len(document["changes"])
            n_same += ids(first) == ids(second)
            by_old_model = first.assign(rows.filter(~chosen))
            agreements.append(np.mean(np.asarray(by_old_model) == np.asarray(second.labels)))
        same = f"{n_same} of {N_SPLITS}"
        print_row([path.name, n_alarms, n_entries - n_alarms, same, f"{np.mean(agreements):.0%}"])


def judge(baseline: Baseline | None, rows: pl.DataFrame) -> Replayed:
    """Each period is read by itself, as its file would be."""
    return follow(baseline, read_table(rows), "a period", Settings())


def alarms_of(done: Replayed) -> tuple[Change, ...]:
    return () if isinstance(done.changes, Skipped) else done.changes.alarms


def names_cause(alarm: Change) -> bool:
    """Whether its sentence states why the data changed, and not only how."""
    return alarm.kind in CAUSES and getattr(alarm, "proven", True)


def real_periods(data: Path, title: str, tables: dict[str, Any]) -> None:
    print_header(
        title, "Periods", "Alarmed", "With no history", "Planted", "Caught", "Wrong causes"
    )
    totals, missed, planted = np.zeros(6, dtype=int), Counter[str](), Counter[str]()
    told = []
    for name, (time, _) in tables.items():
        if not (periods := read_periods(data, name)):
            continue
        baseline, last, n_alarmed, n_alone, n_wrong = None, None, 0, 0, 0
        for place, rows in enumerate(periods, 1):
            before, done = baseline, judge(baseline, rows)
            baseline, found = done.baseline, alarms_of(done)
            n_alarmed += bool(found)
            n_wrong += sum(map(names_cause, found))
            told += [f"{name}, period {place}: {change_text(alarm)}" for alarm in found]
            found = alarms_of(judge(last, rows)) if last else ()
            last = judge(None, rows).baseline
            n_alone, n_wrong = n_alone + bool(found), n_wrong + sum(map(names_cause, found))
            told += [f"{name}, period {place} with no history: {change_text(a)}" for a in found]
        assert before is not None
        lasting = (rule for rule in done.baseline.digest.rules if rule.n_versions > 1)
        identities = [rule.columns for rule in lasting if rule.kind == "identity"]
        cases, n_caught = list(plant(periods[-1], identities, time)), 0
        for case in cases:
            found = alarms_of(judge(before, case.rows))
            caught = any(
                case.columns & set(a.variables) if case.columns else a.kind in case.kinds
                for a in found
            )
            wrong = [a for a in found if names_cause(a) and not is_right(a, case)]
            n_caught, n_wrong = n_caught + caught, n_wrong + len(wrong)
            planted[case.fault] += 1
            missed[case.fault] += not caught
            told += [f"{name}, missed: {case.fault} {sorted(case.columns)}"] * (not caught)
            told += [f"{name}, {case.fault} told as: {change_text(alarm)}" for alarm in wrong]
        counts = [len(periods) - 1, n_alarmed, n_alone, len(cases), n_caught, n_wrong]
        totals += counts
        print_row([Path(name).stem, *counts])
    n_periods, n_alarmed, n_alone, n_planted, n_caught, n_wrong = totals.tolist()
    alarmed, alone, caught_share = (
        f"{n} ({n / among:.1%})"
        for n, among in ((n_alarmed, n_periods), (n_alone, n_periods), (n_caught, n_planted))
    )
    print_row(["all", n_periods, alarmed, alone, n_planted, caught_share, n_wrong])
    print("\nCaught:", "; ".join(f"{f} {n - missed[f]} of {n}" for f, n in planted.items()), "\n")
    print(*(f"- {line}" for line in told), sep="\n")


def is_right(alarm: Change, case: Planted) -> bool:
    if isinstance(alarm, UnitChange) and case.fault in FACTORS:
        named = set(alarm.variables) == case.columns and not alarm.offset
        return named and abs(alarm.factor / FACTORS[case.fault] - 1) < 0.01
    return alarm.kind in case.kinds and (not case.columns or set(alarm.variables) == case.columns)


def run(data: Path, parts: list[str]) -> None:
    for part, tables in (("developed", DEVELOPED_ON), ("held-out", HELD_OUT)):
        if part in parts:
            real_periods(data, f"Real periods, {part}", tables)
            print()
    if "surveys" not in parts:
        return
    flights = pl.read_parquet(data / "tables" / "flights.parquet")
    months = {month: flights.filter(pl.col("month") == month) for month in range(1, 13)}
    for measure in (planted_faults, grown_table, month_after_month):
        measure(months)
        print()
    random_halves(data / "tables")


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2:] or ["developed", "held-out", "surveys"])
