import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import tablesurvey
from tablesurvey.sklearn import SurveyClustering


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_estimator_checks():
    results = check_estimator(SurveyClustering(), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_it_finds_the_survey_s_clusters_in_a_frame_of_any_columns(penguins_csv):
    penguins = tablesurvey.read_table(penguins_csv).drop("species")
    labels = SurveyClustering().fit_predict(penguins.to_pandas())
    surveyed = tablesurvey.survey(penguins, variants="auto").labels.fill_null(-1)
    assert adjusted_rand_score(labels, surveyed) == 1


def test_it_works_at_the_end_and_in_the_middle_of_a_pipeline(parcels):
    old, new = (parcels(seed, 150).drop("depot").to_pandas() for seed in (0, 1))
    kinds = np.arange(150) % 3
    last = make_pipeline(SimpleImputer(), SurveyClustering()).fit(old)
    assert adjusted_rand_score(last.predict(new), kinds) == 1
    middle = make_pipeline(SurveyClustering(), LogisticRegression()).set_output(transform="pandas")
    assert middle.fit(old, kinds).score(new, kinds) == 1
