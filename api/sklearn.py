"""A survey's clustering as a scikit-learn estimator. It needs the `sklearn` extra."""

import warnings
from typing import Any, Literal, Self

import numpy as np
import polars as pl

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "tablesurvey.sklearn needs scikit-learn: pip install 'tablesurvey[sklearn]'"
    ) from error

from tablesurvey.flows.fitting import fit_clusters
from tablesurvey.flows.settings import make_settings
from tablesurvey.tasks import ingest
from tablesurvey.tasks.clusters.centroids import centroid_distances, find_centroids
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Table

__all__ = ["SurveyClustering"]


class SurveyClustering(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """The clusters that `tablesurvey.survey` finds, without the rest of the survey.

    It takes an array of numbers, or a pandas or Polars frame with columns of any kind. Cells may
    be missing, and nothing needs scaling. The same rows always give the same clusters.

    Args:
        n_clusters: The number of clusters; by default it is found.
        variant: How columns become distances, such as `auto`, `standard` or `rank`.
        method: `density` to cut at dips in density, or `paper` for Vesanto and Hollmén's method.

    Attributes:
        labels_: Each fitted row's cluster, from 0 for the largest; -1 with nothing to cluster on.
        n_clusters_: How many there are.
        verdict_: `clear` or `weak`; or `none`, where they are only slices of a continuum.

    Examples:
        >>> penguins = tablesurvey.read_table("data/penguins.csv").drop("species")
        >>> model = SurveyClustering(n_clusters=3).fit(penguins)
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        variant: str = "auto",
        method: Literal["density", "paper"] = "density",
    ) -> None:
        self.n_clusters = n_clusters
        self.variant = variant
        self.method = method

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters. Rows too few or too alike to divide make one, with a warning.

        Args:
            X: The rows.
            y: Not used.

        Returns:
            The estimator.

        Raises:
            InputError: A parameter is wrong, or the rows cannot be read as a table.

        Examples:
            >>> model.fit(penguins).n_clusters_
            3
        """
        asked = None if self.n_clusters in (None, 1) else np.array(self.n_clusters).item()
        settings = make_settings(
            {"clusters": asked, "variants": [self.variant], "method": self.method}
        )
        rows, options = self._checked(X, reset=True), ReadOptions()
        with ScratchFolder() as scratch:
            reading = ingest.read(ingest.fetch(rows, options, scratch.path), options, scratch.path)
            table = reading.table
            found = None if self.n_clusters == 1 else fit_clusters(table, settings)
            if isinstance(found, Skipped):
                warnings.warn(f"{found.reason} All are one.", ConvergenceWarning, stacklevel=2)
                found = None
            self._columns, self._options, self._clustering = table.columns, reading.options, found
            self.labels_ = self._label(table)
            self._centroids = find_centroids(table, found) if found else None
        self.n_clusters_ = self._n_features_out = len(found.hierarchy.clusters) if found else 1
        self.verdict_ = found.verdict if found else "none"
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Give each row its cluster, or the nearest one if it fits none.

        Args:
            X: Rows with the fitted columns.

        Returns:
            Labels, as in `labels_`.

        Raises:
            ValueError: The columns are not the fitted ones.

        Examples:
            >>> bool((model.predict(penguins) == model.labels_).all())
            True
        """
        return self._label(self._read(X))

    def transform(self, X: Any) -> np.ndarray:
        """Measure each row's distance to each cluster's mean, as the variant scales it.

        Borders follow the clusters' shapes, so the nearest mean need not be that of `predict`.

        Args:
            X: Rows with the fitted columns.

        Returns:
            A column for each cluster. Where all rows are one cluster, it holds zeros.

        Raises:
            ValueError: The columns are not the fitted ones.

        Examples:
            >>> model.transform(penguins).shape
            (344, 3)
        """
        table = self._read(X)
        if self._clustering is None or self._centroids is None:
            return np.zeros((table.n_rows, 1))
        return centroid_distances(table, self._clustering, self._centroids)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame keeps its types. An index is no feature, as everywhere in scikit-learn."""
        if not (isinstance(X, pl.DataFrame) or hasattr(X, "iloc")) or len(X.shape) != 2:
            return validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X if isinstance(X, pl.DataFrame) else X.reset_index(drop=True)

    def _read(self, X: Any) -> Table:
        """Columns are matched by place, once scikit-learn has checked any names."""
        check_is_fitted(self)
        rows, names = self._checked(X, reset=False), [column.name for column in self._columns]
        if isinstance(rows, np.ndarray):
            rows = pl.DataFrame(rows, schema=names, orient="row")
        elif isinstance(rows, pl.DataFrame):
            rows = rows.rename(dict(zip(rows.columns, names, strict=True)))
        else:
            rows = rows.set_axis(names, axis=1)
        return ingest.conform(rows, self._columns, self._options)

    def _label(self, table: Table) -> np.ndarray:
        if self._clustering is None:
            return np.zeros(table.n_rows, dtype=np.int32)
        leaves = self._clustering.model.assign(table)[0]
        return self._clustering.hierarchy.groups(leaves).astype(np.int32)
