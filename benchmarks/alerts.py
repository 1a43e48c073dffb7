"""Whether each alert's SQL selects the rows that it counts, and which alerts lead a report."""

import sys
from pathlib import Path

import duckdb

import tablesurvey
from tablesurvey.reports.words.alerts import alert_text
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.profile import associate, find_alerts, profile_table
from tablesurvey.tasks.sample import draw_sample


def main(data: Path) -> int:
    files = sorted(f for folder in ("tables", "practice") for f in (data / folder).iterdir())
    files = [file for file in files if file.suffix not in (".md", ".json")]
    n_alerts = n_checked = n_wrong = 0
    for file in files:
        table = read_table(file)
        sample = draw_sample(table)
        alerts = find_alerts(table, sample, profile_table(table, sample), associate(sample))
        database = duckdb.connect()
        database.register("data", tablesurvey.read_table(file))
        n_alerts += len(alerts)
        for alert in alerts:
            if alert.severity == "high":
                print(f"{file.name}: {alert_text(alert)}")
            if alert.n_rows is None:
                continue
            ((n_selected,),) = database.sql(
                f"SELECT count(*) FROM data WHERE {alert.sql}"
            ).fetchall()
            n_checked += 1
            if n_selected != alert.n_rows or f"{n_selected:,}" not in str(alert_text(alert)):
                n_wrong += 1
                print(f"WRONG {file.name} {alert.id}: counts {alert.n_rows}, selects {n_selected}")
    print(f"{len(files)} tables, {n_alerts} alerts, {n_checked} about rows, {n_wrong} wrong")
    return n_wrong


if __name__ == "__main__":
    sys.exit(bool(main(Path(sys.argv[1]))))
