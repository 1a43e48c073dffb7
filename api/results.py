"""A survey's results in Python, whether just made or opened from a workspace."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from tablesurvey import frames
from tablesurvey.destinations import destination
from tablesurvey.flows.config import PathLike
from tablesurvey.flows.contrasting import contrast_groups
from tablesurvey.flows.labelling import (
    LabelledBlocks,
    assign_clusters,
    read_new_rows,
    surveyed_labels,
)
from tablesurvey.flows.rereading import read_again
from tablesurvey.flows.row_selection import choose_rows
from tablesurvey.flows.settings import READING, check_names
from tablesurvey.flows.store.integrity import naming_damage, verify
from tablesurvey.flows.store.outputs import Outputs, load
from tablesurvey.flows.store.provenance import Provenance, load_provenance
from tablesurvey.keywords import ReadingKeywords, with_keywords
from tablesurvey.rendering import quarto_for
from tablesurvey.reports.notebook import FramedReport, summary_html
from tablesurvey.reports.render import render
from tablesurvey.reports.spreadsheet import check_suffix, guard_notice, write_frame
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest import streaming
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.rules import Measure
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Table

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


class Survey:
    """What `survey` and `open_survey` return. It prints its findings, and sums up in a notebook.

    `variables`, `alerts`, `clusters`, `subgroups` and `changes` are Polars frames, whose columns
    are the same when they are empty. A figure is null where it does not apply, is private, or was
    not kept by the release that stored the survey. Counts are integers unless weights make them
    fractional.

    Examples:
        >>> penguins = tablesurvey.read_table("data/penguins.csv")
        >>> survey = tablesurvey.survey(penguins, target="species", variants="auto")
    """

    def __init__(
        self,
        outputs: Outputs,
        provenance: Provenance,
        report: Findings | Path,
        rows: object,
        scratch: ScratchFolder | None = None,
        source: object = None,
    ) -> None:
        # `report` is a stored folder, or the findings to render. `rows` is a source, or
        # a Table with all columns, which may be scanned from `scratch` and was read from `source`.
        self.outputs = outputs
        self._provenance = provenance
        self._report = report
        self._known_table = rows if isinstance(rows, Table) else None
        self._source = None if isinstance(rows, Table) else rows
        self._scratch = scratch
        self._rendered_files: dict[str, bytes] = {}
        self._index = frames.input_index(rows if source is None else source, provenance.settings)

    @property
    def labels(self) -> pl.Series:
        """A cluster id for each row, by position; null for a row with nothing to cluster on.

        An unusual row has its nearest cluster.

        Examples:
            >>> len(survey.labels)
            344
        """
        return self.outputs.labels.clone()

    @property
    def label(self) -> str:
        """How a comparison's sentences refer to this survey: as its version, if it is stored.

        Examples:
            >>> survey.label
            'the earlier survey'
        """
        version = self.outputs.document["dataset"]["version"]
        return "the earlier survey" if version is None else f"v{version}"

    @property
    def findings(self) -> Findings:
        """The typed facts behind the report. Their form may change between releases.

        Raises:
            InputError: The survey is a stored one.

        Examples:
            >>> survey.findings.concepts.names
            ('Adelie', 'Gentoo', 'Chinstrap')
        """
        if isinstance(self._report, Path):
            raise InputError("A stored survey keeps its report and to_dict(), but no findings.")
        return self._report

    @property
    def variables(self) -> pl.DataFrame:
        """A row for each column: its kind, its counts and, of a number, its statistics.

        The columns are `name`, `kind`, `missing` and `distinct`; of a number `mean`, `std`,
        `skewness`, `min`, `p05`, `p25`, `median`, `p75`, `p95` and `max`; and of a date or time
        `earliest` and `latest`, in ISO form.

        Examples:
            >>> survey.variables.filter(name="body_mass_g")["median"].item()
            4050.0
        """
        return frames.variables(self.outputs.document)

    @property
    def alerts(self) -> pl.DataFrame:
        """A row for each alert, the most harmful first, with the `sql` for its `rows`.

        The columns are `id`, `severity`, `kind`, `variables`, `rows`, `text`, `action` and `sql`.

        Examples:
            >>> survey.alerts.select("id", "rows").row(0)
            ('missing_together:bill_length_mm', 2)
        """
        return frames.alerts(self.outputs.document)

    @property
    def clusters(self) -> pl.DataFrame:
        """A row for each cluster or segment, with its size, stability and rule.

        The columns are `id`, `name`, `rows`, `share`, `stability`, the `rule` with its `sql`,
        `coverage` and `precision`, then `traits` and `colour`.

        Examples:
            >>> survey.clusters["rows"].sum() == survey.labels.count()
            True
        """
        return frames.clusters(self.outputs.document)

    @property
    def subgroups(self) -> pl.DataFrame:
        """A row for each subgroup in which the target is high or low; none without a target.

        The columns are `text`, `class`, `direction`, `rows`, `value` with its 95% interval from
        `low` to `high`, `median`, `base`, `lift`, `share` and `sql`.

        Examples:
            >>> survey.subgroups["lift"].max() > 2
            True
        """
        return frames.subgroups(self.outputs.document)

    @property
    def changes(self) -> pl.DataFrame:
        """A row for each change since the baseline, alarms first; none without a baseline.

        The columns are `severity`, `kind`, `variables`, `text`, and of a broken rule `rows` and
        `sql`.

        Examples:
            >>> survey.changes.height
            0
        """
        return frames.changes(self.outputs.document)

    @cached_property
    def charts(self) -> Mapping[str, "alt.TopLevelMixin"]:
        """Each chart of the report as an Altair object that holds its data, by name.

        A variable's distribution has the variable's name, or `variable-VARIABLE` if another chart
        has that. Among the others are `projection`, `map`, `u-matrix`, `scree`, `tree`,
        `associations`, `subgroups`, `alarm-1`, `effect-VARIABLE`, `plane-VARIABLE` or `plane-1`,
        `cluster-ID-VARIABLE`, `class-NAME-VARIABLE`, `pair-FIRST-SECOND` in the table's order,
        `places-LATITUDE-LONGITUDE`, and `scale-1` for a rating scale.

        Examples:
            >>> survey.charts["projection"].properties(title="Penguins").save("projection.svg")
            >>> {"body_mass_g", "plane-sex", "effect-island", "scree"} <= set(survey.charts)
            True
        """
        from tablesurvey.reports import charts

        if isinstance(self._report, Path):
            verify(self._report, ("assets/charts.js",))
            with naming_damage(self._report, "assets/charts.js"):
                return charts.load(self._report)
        return charts.build(self._report)

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the document that survey.json and `--json` hold.

        Examples:
            >>> survey.to_dict()["table"]
            {'rows': 344, 'columns': 8, 'key': []}
        """
        return copy.deepcopy(self.outputs.document)

    def to_html(self, path: PathLike) -> Path:
        """Write the report as one file. With the `pdf` setting, the PDF goes beside it.

        Args:
            path: The file to write. Its folder is made if need be.

        Returns:
            That path.

        Raises:
            InputError: The path is the survey's source, or Quarto cannot be found.

        Examples:
            >>> survey.to_html("penguins.html").name
            'penguins.html'
        """
        if self._provenance.settings.pdf:
            self.to_pdf(Path(path).with_suffix(".pdf"))
        return self._copy("report.html", path)

    def show(self) -> FramedReport:
        """Show the full report, as the last line of a notebook's cell.

        Raises:
            InputError: Quarto cannot be found.

        Examples:
            >>> survey.show()
            <The report, for a notebook. Elsewhere, use to_html(path).>
        """
        return FramedReport(self._rendered("report.html").decode())

    def to_pdf(self, path: PathLike) -> Path:
        """Write the report as a PDF.

        Args:
            path: The file to write. Its folder is made if need be.

        Returns:
            That path.

        Raises:
            InputError: As for `to_html`, or the survey was stored without a PDF.

        Examples:
            >>> survey.to_pdf("penguins.pdf").read_bytes()[:4]
            b'%PDF'
        """
        return self._copy("report.pdf", path)

    @with_keywords
    def assign(self, new_rows: Any, **reading: Unpack[ReadingKeywords]) -> pl.Series:
        """Find the cluster of each new row.

        Args:
            new_rows: A source with the surveyed columns. By default it is read as they were.
            **reading: The settings of survey.toml for reading.

        Returns:
            A cluster id for each row; null marks a row that fits no cluster.

        Raises:
            InputError: The survey has no clusters, or the rows lack a column that they rest on.

        Examples:
            >>> survey.assign(penguins.head(1))[0] == survey.labels[0]
            True
        """
        with streaming(), self._new_blocks(new_rows, reading) as rows:
            return rows.labels.select("cluster").collect().to_series()

    @with_keywords
    def label_rows(self, new_rows: Any, **reading: Unpack[ReadingKeywords]) -> pl.DataFrame:
        """Put new rows beside their clusters.

        Args:
            new_rows: A source with the surveyed columns. By default it is read as they were.
            **reading: The settings of survey.toml for reading.

        Returns:
            All their columns, typed, then `cluster`, `cluster_name`, `fits` and `nearest_cluster`.

        Raises:
            InputError: The survey has no clusters, or the rows lack a column that they rest on.

        Examples:
            >>> survey.label_rows(penguins.head(2))["fits"].to_list()
            [True, True]
        """
        with self._new_blocks(new_rows, reading) as rows:
            return rows.collect()

    def labelled(self) -> pl.DataFrame:
        """Return the surveyed rows, typed, with all columns and `cluster` and `cluster_name`.

        Ignored columns are there too, so the rows can be joined back by their key. A stored survey
        keeps no rows, and reads its source again.

        Raises:
            InputError: The survey is a stored one, and its source has changed or gone.

        Examples:
            >>> survey.labelled().columns[-3:]
            ['year', 'cluster', 'cluster_name']
        """
        return self._blocks().collect()

    def to_pandas(self) -> "pd.DataFrame":
        """Return `labelled()` as a pandas frame, on the index of the frame that was surveyed.

        So `frame["cluster"] = survey.to_pandas()["cluster"]` is right even if only a sample of
        `frame` was surveyed, or `where` chose some rows. The rows of any other source, a `query`
        or `per` are numbered from 0.

        Raises:
            InputError: As for `labelled`, or pandas is not installed.

        Examples:
            >>> survey.to_pandas()["cluster"].shape
            (344,)
        """
        return frames.to_pandas(self.labelled(), self._index)

    def rows(
        self, *, alert: str | None = None, cluster: int | str | None = None, unusual: bool = False
    ) -> pl.DataFrame:
        """Return all the rows of one alert, of one cluster, or that are unusual.

        Args:
            alert: An `id` of `alerts`.
            cluster: An `id` of `clusters`.
            unusual: Whether to give the rows that lie far from every cluster.

        Returns:
            Those rows of `labelled()`, in the table's order.

        Raises:
            InputError: Not just one of the three is given, the id is unknown, the alert is not
                about rows, or the source of a stored survey has changed.

        Examples:
            >>> survey.rows(alert=survey.alerts["id"][0])["body_mass_g"].to_list()
            [None, None]
        """
        return self._chosen_blocks(alert, cluster, unusual).collect()

    @with_keywords
    def export(
        self, path: PathLike, new_rows: Any | None = None, **reading: Unpack[ReadingKeywords]
    ) -> Path:
        """Write `labelled()`, or `label_rows(new_rows)`, to a file.

        In a CSV file, text that a spreadsheet would run as a formula gets an apostrophe, and a
        warning says how many cells did; numbers and phone numbers stay as they are. The other
        formats hold all text exactly. In a workbook, a column that a sheet would alter is stored
        as text: whole or decimal numbers of over 15 digits, time zones, and dates before March
        1900.

        Args:
            path: A .csv, .xlsx or .parquet file. It is replaced only once the new one is whole.
            new_rows: A source to label in place of the surveyed rows. By default it is read as they
                were.
            **reading: The settings of survey.toml for reading `new_rows`.

        Returns:
            That path.

        Raises:
            InputError: The path has another suffix or is a source, the rows cannot be labelled,
                or a sheet cannot hold them.

        Examples:
            >>> tablesurvey.read_table(survey.export("labelled.parquet")).shape
            (344, 10)
        """
        check_names(reading, READING)
        if new_rows is None and any(value is not None for value in reading.values()):
            raise InputError("Settings for reading apply only to new_rows, and none were given.")
        check_suffix(Path(path))
        file = self._destination(path, new_rows)
        with streaming():
            if new_rows is None:
                n_guarded = write_frame(self._blocks(), file)
            else:
                with self._new_blocks(new_rows, reading) as blocks:
                    n_guarded = write_frame(blocks, file)
        if n_guarded:
            warnings.warn(guard_notice(n_guarded), stacklevel=2)
        return file

    def contrast(
        self, group: object, against: object, *, classes: bool = False, measure: Measure = "s2"
    ) -> dict[str, Any]:
        """Find the rules and traits that tell one cluster or class from another.

        Args:
            group: The id of the cluster to describe.
            against: The id of the cluster to set it against.
            classes: Whether the two are values of the target instead.
            measure: What rules maximise, as for `survey`.

        Returns:
            The `rule` and `traits`, as in an entry of the document's `clusters`.

        Raises:
            InputError: A group is unknown, or the two are the same.

        Examples:
            >>> survey.contrast("Adelie", "Gentoo", classes=True)["rule"]["d"] > 0.95
            True
        """
        settings = self._provenance.settings
        table = self._table()
        table = replace(table, columns=tuple(table.column(c.name) for c in self.outputs.columns))
        return contrast_groups(self.outputs, table, settings, (group, against), classes, measure)

    def __str__(self) -> str:
        return "\n".join(self.outputs.document["findings"])

    def __repr__(self) -> str:
        document = self.outputs.document
        found = document["clustering"]
        groups = "groups on request" if found.get("requested") else f"clusters ({found['verdict']})"
        return (
            f"<Survey of {document['dataset']['name']!r}: {document['table']['rows']:,} rows, "
            f"{len(document['clusters'])} {groups}>"
        )

    def _repr_html_(self) -> str:
        return summary_html(self.outputs.document)

    def _blocks(self) -> LabelledBlocks:
        return LabelledBlocks(self._table(), surveyed_labels(self.outputs))

    def _chosen_blocks(
        self, alert: str | None, cluster: int | str | None, unusual: bool
    ) -> LabelledBlocks:
        if (alert is not None) + (cluster is not None) + unusual != 1:
            raise InputError("Choose one of an alert, a cluster and the unusual rows.")
        table = self._table()
        positions = choose_rows(self.outputs, table, alert, cluster)
        return LabelledBlocks(table, surveyed_labels(self.outputs), positions)

    @contextmanager
    def _new_blocks(self, new_rows: Any, reading: Mapping[str, Any]) -> Iterator[LabelledBlocks]:
        with ScratchFolder() as scratch:
            table = read_new_rows(self.outputs, new_rows, reading, scratch.path)
            yield LabelledBlocks(table, assign_clusters(self.outputs, table))

    def _table(self) -> Table:
        """The rows are read again if their copy in the temporary folder has gone."""
        table = self._known_table
        if table is None or (isinstance(table.rows, Path) and not table.rows.exists()):
            self._scratch = ScratchFolder()
            stored = self._report if isinstance(self._report, Path) else None
            table = self._known_table = read_again(
                self.outputs, self._provenance, stored, self._source, self._scratch.path
            )
        return table

    def _rendered(self, name: str) -> bytes:
        if isinstance(self._report, Path):
            verify(self._report, (name,))
            if not (self._report / name).exists():
                raise InputError(f"This survey was stored without {name}. Run it again with pdf.")
            return (self._report / name).read_bytes()
        if name not in self._rendered_files:
            with ScratchFolder() as scratch, quarto_for(self._provenance.settings) as quarto:
                render(self._report, scratch.path, quarto, pdf=name.endswith(".pdf"))
                files = scratch.path.glob("report.*")
                self._rendered_files |= {file.name: file.read_bytes() for file in files}
        return self._rendered_files[name]

    def _copy(self, name: str, path: PathLike) -> Path:
        file = self._destination(path)
        write_file(file, self._rendered(name))
        return file

    def _destination(self, path: PathLike, *sources: object) -> Path:
        return destination(path, self._provenance.origin, self._source, *sources)


def load_survey(folder: Path, source: object = None) -> Survey:
    return Survey(load(folder), load_provenance(folder), folder.resolve(), source)
