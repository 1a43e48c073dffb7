"""A survey's results in Python, whether just made or opened from a workspace."""

import copy
import html
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tablesurvey.flows.adapters import find_classes
from tablesurvey.flows.store.outputs import Outputs, as_labels, load
from tablesurvey.flows.store.provenance import Provenance, load_provenance
from tablesurvey.rendering import quarto_for
from tablesurvey.reports.render import render
from tablesurvey.reports.spreadsheet import write_csv
from tablesurvey.reports.summary import group_entry, plain
from tablesurvey.reports.text import value
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest import conform
from tablesurvey.tasks.outcomes import InputError, Skipped, unknown
from tablesurvey.tasks.privacy import redact_group
from tablesurvey.tasks.rules import Measure, contrast
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table

if TYPE_CHECKING:
    import altair as alt

PathLike = str | os.PathLike[str]


class OwnFolder:
    """A temporary folder that lasts for as long as something refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tablesurvey-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Survey:
    """What `tablesurvey.survey` returns. It prints its findings, and shows in a notebook."""

    def __init__(
        self,
        outputs: Outputs,
        provenance: Provenance,
        report: Findings | Path,
        rows: object,
        scratch: OwnFolder | None = None,
    ) -> None:
        """`report` is a stored folder, or the findings to render. `rows` is a Table or a source."""
        self.outputs = outputs
        self._provenance = provenance
        self._report = report
        self._rows = rows
        self._scratch = scratch or OwnFolder()

    @classmethod
    def stored_in(cls, folder: Path, source: object = None) -> "Survey":
        return cls(load(folder), load_provenance(folder), folder.resolve(), source)

    @property
    def labels(self) -> pl.Series:
        """A cluster id for each row; null for a row with nothing to cluster on."""
        return self.outputs.labels.clone()

    @property
    def label(self) -> str:
        """How a comparison's sentences refer to this survey."""
        version = self.outputs.document["dataset"]["version"]
        return "the earlier survey" if version is None else f"v{version}"

    @property
    def findings(self) -> Findings:
        """The typed facts behind the report. Their form may change between releases."""
        if isinstance(self._report, Path):
            raise InputError("A stored survey keeps its report and to_dict(), but no findings.")
        return self._report

    @cached_property
    def charts(self) -> Mapping[str, "alt.TopLevelMixin"]:
        """Each chart of the report as an Altair object, by name."""
        from tablesurvey.reports import charts

        if isinstance(self._report, Path):
            return charts.load(self._report)
        return charts.build(self._report)

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self.outputs.document)

    def to_html(self, path: PathLike) -> Path:
        """Write the report as one file. With the `pdf` setting, the PDF goes beside it."""
        if self._provenance.settings.pdf:
            self.to_pdf(Path(path).with_suffix(".pdf"))
        return self._copy("report.html", path)

    def to_pdf(self, path: PathLike) -> Path:
        return self._copy("report.pdf", path)

    def assign(self, new_rows: Any, **reading: Any) -> pl.Series:
        """A cluster id for each new row; null marks a row that fits no cluster."""
        return self._label(self._conform(new_rows, reading))["cluster"]

    def label_rows(self, new_rows: Any, **reading: Any) -> pl.DataFrame:
        """New rows, typed, beside `cluster`, `cluster_name`, `fits` and `nearest_cluster`."""
        table = self._conform(new_rows, reading)
        return _beside(table, self._label(table))

    def labelled(self) -> pl.DataFrame:
        """The surveyed rows, typed, beside `cluster` and `cluster_name`."""
        return _beside(self._table, pl.DataFrame([self.labels, self._names(self.labels)]))

    def export(self, path: PathLike, new_rows: Any | None = None, **reading: Any) -> Path:
        """Write `labelled()`, or `label_rows(new_rows)`, as .parquet or as .csv."""
        destination = self._destination(path, new_rows)
        if destination.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"Cannot export to {destination.name}: name a .csv or .parquet file.")
        frame = self.labelled() if new_rows is None else self.label_rows(new_rows, **reading)
        if destination.suffix.lower() == ".csv":
            write_csv(frame, destination)
        else:
            frame.write_parquet(destination)
        return destination

    def contrast(
        self, group: object, against: object, *, classes: bool = False, measure: Measure = "s2"
    ) -> dict[str, Any]:
        """The rules and traits that tell one cluster from another, each given by its id.

        With `classes`, the two are values of the target.
        """
        table, settings = self._table, self._provenance.settings
        sample = draw_sample(table)
        if not classes:
            labels = self.labels.fill_null(-1).to_numpy()
            known = {str(cluster["id"]): cluster["id"] for cluster in self.to_dict()["clusters"]}
        elif isinstance(
            found := find_classes(table, sample, settings.target, settings.private), Skipped
        ):
            raise InputError(f"There are no classes to contrast. {found.reason}")
        else:
            labels, known = found.labels, {value(v): i for i, v in enumerate(found.values)}
        for given in (group, against):
            if value(given) not in known:
                raise unknown("class" if classes else "cluster", value(given), known)
        if value(group) == value(against):
            raise InputError("A contrast needs two different groups.")
        inside, outside = (labels == known[value(given)] for given in (group, against))
        target = settings.target if classes else None
        described = contrast(table, sample, inside, outside, measure, target, settings.private)
        if settings.private:
            described = redact_group(described, table, sample)
        return plain(group_entry(described))

    def __str__(self) -> str:
        return "\n".join(self.outputs.document["findings"])

    def __repr__(self) -> str:
        document = self.outputs.document
        return (
            f"<Survey of {document['dataset']['name']!r}: {document['table']['rows']:,} rows, "
            f"{len(document['clusters'])} clusters ({document['clustering']['verdict']})>"
        )

    def _repr_html_(self) -> str:
        page = html.escape(self._rendered("report.html").read_text(encoding="utf-8"))
        return (
            f'<iframe title="Survey report" srcdoc="{page}" allow="clipboard-write" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )

    @cached_property
    def _table(self) -> Table:
        if isinstance(self._rows, Table):
            return self._rows
        return self._provenance.read_again(self._rows, self._scratch.path)

    def _rendered(self, name: str) -> Path:
        if isinstance(self._report, Path):
            if not (self._report / name).exists():
                raise InputError(f"This survey was stored without {name}. Run it again with pdf.")
            return self._report / name
        pdf = name.endswith(".pdf")
        if found := next(self._scratch.path.glob(f"report-*/{name}"), None):
            return found
        folder = Path(tempfile.mkdtemp(prefix="report-", dir=self._scratch.path))
        with quarto_for(self._provenance.settings) as quarto:
            render(self._report, folder, quarto, pdf)
        return folder / name

    def _copy(self, name: str, path: PathLike) -> Path:
        return shutil.copyfile(self._rendered(name), self._destination(path))

    def _destination(self, path: PathLike, *sources: object) -> Path:
        destination = Path(path).expanduser()
        for source in (self._provenance.origin, self._rows, *sources):
            if (
                isinstance(source, str | os.PathLike)
                and Path(source).resolve() == destination.resolve()
            ):
                raise InputError(f"{destination} is the source, which is never written to.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        return destination

    def _conform(self, new_rows: Any, reading: dict[str, Any]) -> Table:
        return conform(new_rows, self.outputs.columns, replace(self.outputs.options, **reading))

    def _label(self, table: Table) -> pl.DataFrame:
        model, identities = self.outputs.model, self.outputs.identities
        if model is None or identities is None:
            reason = self.outputs.document["clustering"].get("skipped", "")
            raise InputError(f"This survey has no clusters to assign rows to. {reason}")
        leaves, fits = model.assign(table)
        nearest = identities.ids(leaves)
        labels = as_labels(np.where(fits, nearest, -1))
        extras = [pl.Series("fits", fits), as_labels(nearest).alias("nearest_cluster")]
        return pl.DataFrame([labels, self._names(labels), *extras])

    def _names(self, labels: pl.Series) -> pl.Series:
        names = {cluster["id"]: cluster["name"] for cluster in self.outputs.document["clusters"]}
        return labels.replace_strict(names, default=None, return_dtype=pl.String).alias(
            "cluster_name"
        )


def _beside(table: Table, added: pl.DataFrame) -> pl.DataFrame:
    """The user's columns keep their names; ours give way."""
    rows = table.to_polars()
    while {*rows.columns} & {*added.columns}:
        added.columns = [f"survey_{name}" for name in added.columns]
    return rows.hstack(added)
