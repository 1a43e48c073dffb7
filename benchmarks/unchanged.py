"""A run on a source that has not changed, beside a Prefect flow that does nothing."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import TABLESURVEY, measure, median, print_header, print_row

N_RUNS = 5
EMPTY_FLOW = "import prefect\nprefect.flow(lambda: None, name='empty')()"


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as workspace:
        command = [*TABLESURVEY, "ui", "--port", "0", "--workspace", workspace]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ui:
            assert ui.stdout
            try:
                address = ui.stdout.readline().split()[-1].decode()
                os.environ.update(
                    PREFECT_API_URL=f"{address}/api",
                    PREFECT_HOME=str(Path(workspace, "client")),
                    DO_NOT_TRACK="1",
                )
                source = data.resolve() / "tables" / "flights.parquet"
                ways = {
                    "an empty flow": (sys.executable, "-c", EMPTY_FLOW),
                    "flights, unchanged": (*TABLESURVEY, "run", source, "--workspace", workspace),
                }
                # The first round stores the survey, and warms the server up.
                _, *rounds = ([measure(*way) for way in ways.values()] for _ in range(1 + N_RUNS))
            finally:
                ui.terminate()
    print_header("Run", "Time")
    for name, runs in zip(ways, zip(*rounds, strict=True), strict=True):
        print_row((name, median(runs)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
