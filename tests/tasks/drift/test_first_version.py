import subprocess
import sys

FIRST_VERSION = """
import sys
from tablesurvey.tasks import drift, privacy
assert drift.recall(None, None) is None
assert "first version" in drift.find_changes(None, None, None, None, None).reason
print(*sys.modules)
"""


def test_a_first_version_loads_nothing_that_compares_or_redacts():
    loaded = subprocess.check_output([sys.executable, "-c", FIRST_VERSION], text=True).split()
    unwanted = ("drift.comparing", "drift.faults", "drift.results", "privacy.redacting")
    assert "tablesurvey.tasks.drift.digesting" in loaded
    assert not [name for name in loaded if name.endswith(unwanted)]
