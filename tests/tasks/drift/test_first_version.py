import subprocess
import sys

FIRST_VERSION = """
import sys
import tablesurvey
import polars as pl
tablesurvey.survey(pl.DataFrame({"x": range(30), "y": list("abc") * 10}), variants="auto")
print(*sys.modules)
"""


def test_a_first_version_loads_nothing_that_compares_or_redacts():
    loaded = subprocess.check_output([sys.executable, "-c", FIRST_VERSION], text=True).split()
    of_drift = {name.split(".")[-1] for name in loaded if ".tasks.drift." in name}
    assert "digesting" in of_drift
    assert not of_drift & {"comparison", "detectors", "units", "values", "schema", "clusters"}
    assert "tablesurvey.tasks.privacy.changes" not in loaded
