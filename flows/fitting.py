"""The clusters alone, without the rest of a survey."""

from tablesurvey.flows.settings import Settings
from tablesurvey.tasks import clusters, som
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.prepare import prepare
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table


def fit_clusters(table: Table, settings: Settings) -> clusters.Clustering | Skipped:
    """Those that a first survey with these settings finds."""
    sample, recipe = draw_sample(table), settings.recipe(settings.variants[0])
    prepared = prepare(sample, recipe)
    if isinstance(prepared, Skipped):
        return prepared
    method = settings.method
    resamples = clusters.cluster_resamples(sample, recipe, (), prepared, method, False)
    found = (prepared, som.fit_map(prepared), resamples)
    return unless_skipped(clusters.find_clusters, *found, settings.clusters, None, method)
