"""What a survey keeps beside its report, and those files. Every later release must read them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from tablesurvey.flows.store.integrity import naming_damage, verify
from tablesurvey.reports.summary import summarise
from tablesurvey.tasks.clusters import ClusterModel
from tablesurvey.tasks.drift import Baseline, Digest
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest import Reading
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.table import Column, RollUp, Table
from tablesurvey.tasks.tracking import Identities, TrackedClusters

BASELINE_FILES = ("digest.json", "model.npz", "clusters.json")


@dataclass(frozen=True)
class Outputs:
    document: dict[str, Any]  # survey.json
    labels: pl.Series  # a cluster id a row
    columns: tuple[Column, ...]
    options: ReadOptions  # with the reader's decisions filled in, so that new rows read alike
    digest: Digest
    model: ClusterModel | None  # None, like `identities`, where there are no clusters
    identities: Identities | None
    roll_up: RollUp | None = None
    # What leads to the versions before: a stored survey's folder, or another's own baseline.
    folder: Path | None = None
    earlier: Baseline | None = None

    def as_baseline(self, label: str) -> Baseline:
        return Baseline(label, self.digest, self.model, self.identities)


def gather_outputs(
    findings: Findings,
    reading: Reading,
    table: Table,
    clusters: TrackedClusters | Skipped,
    digest: Digest,
) -> Outputs:
    """`clusters` are whole, where those of private findings are redacted."""
    document, common = summarise(findings), (table.columns, reading.options, digest)
    rolled = table.roll_up
    if isinstance(clusters, Skipped):
        return Outputs(document, as_labels(np.full(table.n_rows, -1)), *common, None, None, rolled)
    labels = as_labels(clusters.row_ids())
    return Outputs(
        document, labels, *common, clusters.clustering.model, clusters.identities, rolled
    )


def as_labels(ids: np.ndarray) -> pl.Series:
    """Cluster ids as users get them, with null for -1."""
    return pl.Series("cluster", ids, pl.Int32).replace(-1, None)


def save(outputs: Outputs, folder: Path) -> None:
    text = json.dumps(outputs.document, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / "survey.json").write_bytes(text.encode())
    (folder / "digest.json").write_bytes(outputs.digest.to_json())
    _write_parquet(outputs.labels.to_frame(), folder / "labels.parquet", {})
    # A table with no rows keeps the exact types.
    about = {
        "columns": json.dumps([(c.name, c.sql_name, c.kind) for c in outputs.columns]),
        "options": msgspec.json.encode(outputs.options).decode(),
        "roll_up": msgspec.json.encode(outputs.roll_up).decode(),
    }
    schema = {column.key: column.dtype for column in outputs.columns}
    _write_parquet(pl.DataFrame(schema=schema), folder / "columns.parquet", about)
    if outputs.model and outputs.identities:
        np.savez_compressed(folder / "model.npz", allow_pickle=False, **outputs.model.to_arrays())
        (folder / "clusters.json").write_bytes(outputs.identities.to_json())


def load(folder: Path) -> Outputs:
    verify(folder, ("columns.parquet", "survey.json", "labels.parquet"))
    with naming_damage(folder):
        return _load(folder)


def _load(folder: Path) -> Outputs:
    empty = (folder / "columns.parquet").read_bytes()
    about = pl.read_parquet_metadata(io.BytesIO(empty))
    schema = pl.read_parquet_schema(empty).items()
    baseline = load_baseline(folder, "")
    return Outputs(
        json.loads((folder / "survey.json").read_bytes()),
        pl.read_parquet((folder / "labels.parquet").read_bytes()).to_series(),
        tuple(
            Column(key, name, sql_name, kind, dtype)
            for (key, dtype), (name, sql_name, kind) in zip(
                schema, json.loads(about["columns"]), strict=True
            )
        ),
        msgspec.json.decode(about["options"], type=ReadOptions),
        baseline.digest,
        baseline.model,
        baseline.identities,
        msgspec.json.decode(about.get("roll_up", "null"), type=RollUp | None),
        folder.resolve(),
    )


def load_baseline(folder: Path, label: str) -> Baseline:
    """Only what the next version needs, which is small however large the table was."""
    verify(folder, BASELINE_FILES)
    with naming_damage(folder):
        digest = Digest.from_json((folder / "digest.json").read_bytes())
        if not (folder / "model.npz").exists() and not (folder / "clusters.json").exists():
            return Baseline(label, digest, None, None)
        with np.load(folder / "model.npz", allow_pickle=False) as arrays:
            model = ClusterModel.from_arrays(arrays)
        identities = Identities.from_json((folder / "clusters.json").read_bytes())
    return Baseline(label, digest, model, identities)


def _write_parquet(frame: pl.DataFrame, path: Path, metadata: dict[str, str]) -> None:
    with path.open("wb") as file:
        frame.write_parquet(file, metadata=metadata)
