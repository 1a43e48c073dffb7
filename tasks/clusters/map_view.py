"""One variant's map with its clusters laid over it, as the report draws it."""

from collections.abc import Sequence

import numpy as np

from tablesurvey.tasks.clusters.results import Clustering
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Encoder, Prepared
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.som.base_clusters import build_base_tree, undivided
from tablesurvey.tasks.som.component_planes import find_planes, sum_by_variable
from tablesurvey.tasks.som.projection import (
    centroid_points,
    count_cells,
    hues_of,
    project_rows,
    snap_to_grid,
)
from tablesurvey.tasks.som.results import Loading, MapView, Projection
from tablesurvey.tasks.som.training import FittedMap
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.table import Column

# An axis's label has room for no more.
N_LOADINGS = 3


def view_map(
    prepared: Prepared,
    fitted: FittedMap,
    clustering: Clustering | Skipped,
    sample: Sample,
    leads: bool = True,
    classes: np.ndarray | None = None,
) -> MapView:
    """Only the leading variant's base clusters and planes are drawn, so no other gets any.

    `classes` has the class of each row of the sample, or -1.
    """
    placed = fitted.winners >= 0
    if isinstance(clustering, Skipped):
        leaves = np.zeros(placed.sum(), dtype=np.int16)
        unit_leaves = np.zeros(fitted.lattice.n_units, dtype=np.int16)
        nodes = []
    else:
        leaves = clustering.leaves[: len(placed)][placed]
        unit_leaves = clustering.model.locate(fitted.prototypes)[0]
        nodes = [node.leaves for node in clustering.hierarchy.nodes]

    tree = build_base_tree(prepared.matrix, fitted) if leads else undivided(fitted)
    points = project_rows(prepared.matrix, fitted)[placed]
    cells, centres = snap_to_grid(points)
    projection = Projection(
        by_leaf=count_cells(cells, centres, leaves),
        by_base=count_cells(cells, centres, tree.unit_bases[fitted.winners[placed]]),
        scree=tuple(fitted.axes.shares.tolist()),
        loadings=tuple(
            _loadings(direction, prepared.encoder, sample.columns)
            for direction in fitted.axes.directions
        ),
        node_points=centroid_points(points, leaves, nodes),
    )
    planes = find_planes(fitted.prototypes, prepared.encoder, sample.columns) if leads else ()
    class_hits = None
    if classes is not None:
        shape = fitted.lattice.n_units, int(classes.max()) + 1
        class_hits = contingency_table(fitted.winners, classes[: len(placed)], shape)
    return MapView(
        lattice=fitted.lattice,
        n_rows=len(points),
        hits=fitted.hits,
        u_matrix=fitted.u_matrix,
        unit_leaves=unit_leaves,
        n_epochs=fitted.n_epochs,
        n_trained=fitted.n_trained,
        quantisation_error=fitted.quantisation_error,
        topographic_error=fitted.topographic_error,
        explained_share=fitted.explained_share,
        projection=projection,
        base_tree=tree,
        node_hues=hues_of(projection.node_points),
        planes=planes,
        n_planes_left_out=len(prepared.encoder.codes) - len(planes),
        complete=sample.complete and len(placed) == sample.n_rows,
        class_hits=class_hits,
    )


def _loadings(
    direction: np.ndarray, encoder: Encoder, columns: Sequence[Column]
) -> tuple[Loading, ...]:
    shares = sum_by_variable(direction**2, encoder)
    found = encoder.find(columns)
    largest = np.argsort(-shares, kind="stable")[:N_LOADINGS]
    # A column that weighs a tenth of the first says nothing about the axis.
    return tuple(
        Loading(found[i], float(shares[i])) for i in largest if shares[i] > shares.max() / 10
    )
