"""What Prefect adds: to a survey, to a source that has not changed, and in a new workspace."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import TABLESURVEY, Measured, measure, median, print_header, print_row
from tablesurvey.flows.server_database import empty_copy

N_RUNS = 5
EMPTY_FLOW = "import prefect\nprefect.flow(lambda: None, name='empty')()"


def main(data: Path) -> None:
    print_header("Run", "Time")
    in_new_workspaces(data / "tables" / "penguins.csv")
    with_a_server(data / "tables" / "flights.parquet")


def in_new_workspaces(source: Path) -> None:
    def default() -> Measured:
        return measure(*TABLESURVEY, "run", source)

    def first_ever() -> Measured:
        empty_copy().unlink(missing_ok=True)  # The run makes it again.
        return default()

    in_turn(
        {
            f"{source.stem}, new workspace, no empty database in the user's cache": first_ever,
            f"{source.stem}, new workspace": default,
        }
    )


def with_a_server(source: Path) -> None:
    with tempfile.TemporaryDirectory() as workspace:

        def again() -> Measured:
            return measure(*TABLESURVEY, "run", source, "--workspace", workspace)

        def afresh() -> Measured:
            for folder in ("cache", "datasets"):
                shutil.rmtree(Path(workspace, folder), ignore_errors=True)
            return again()

        def empty() -> Measured:
            client = {"PREFECT_API_URL": f"{address}/api", "PREFECT_HOME": f"{workspace}/client"}
            with patch.dict(os.environ, client, DO_NOT_TRACK="1"):
                return measure(sys.executable, "-c", EMPTY_FLOW)

        command = [*TABLESURVEY, "ui", "--port", "0", "--workspace", workspace]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ui:
            assert ui.stdout
            try:
                address = ui.stdout.readline().split()[-1].decode()
                direct = partial(measure, *TABLESURVEY, "run", source, "--direct")
                in_turn(
                    {
                        f"{source.stem}, `--direct`": direct,
                        f"{source.stem}, server running": afresh,
                        f"{source.stem}, server running, unchanged": again,
                        "an empty flow, server running": empty,
                    }
                )
            finally:
                ui.terminate()


def in_turn(ways: dict[str, Callable[[], Measured]]) -> None:
    """The first round only warms up the server and the user's cache."""
    _, *rounds = ([way() for way in ways.values()] for _ in range(1 + N_RUNS))
    for name, runs in zip(ways, zip(*rounds, strict=True), strict=True):
        print_row((name, median(runs)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
