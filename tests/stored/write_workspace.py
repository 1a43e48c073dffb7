"""Archive a workspace in today's format. Run it once for each format, and never edit an archive."""

import tarfile
import tempfile
from pathlib import Path

import polars as pl

import tablesurvey
from tablesurvey.flows.store.dataset import FORMAT

HERE = Path(__file__).parent


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    penguins = tablesurvey.read_table(HERE.parents[1] / "data" / "penguins.csv")
    in_kilograms = penguins[1::2].with_columns(pl.col("body_mass_g") / 1000)
    with tempfile.TemporaryDirectory() as workspace:
        for rows in (penguins[::2], in_kilograms):
            tablesurvey.survey(rows, target="sex", name="penguins", workspace=workspace)
        with tarfile.open(HERE / f"format-{FORMAT}.tar.xz", "x:xz") as archive:
            for name in ("index.html", "datasets"):
                archive.add(Path(workspace, name), name, filter=anonymous)
