"""What changed since the earlier versions, and whether a pipeline should stop.

`history` predicts each metric, `detectors` look for the signatures of faults, `learned` tries the
rules that held before, and `comparison` puts them together.
"""

from tablesurvey.tasks.drift.changes import Change, Changes
from tablesurvey.tasks.drift.digest import Baseline, Digest, Record
from tablesurvey.tasks.drift.history import SOUND, Standing, advance, marks_of, record_of, standings
from tablesurvey.tasks.drift.steps import (
    compare_digests,
    diagnose,
    digest_rows,
    digest_table,
    find_changes,
    is_cut_off,
    predicted_ids,
)

__all__ = [
    "SOUND",
    "Baseline",
    "Change",
    "Changes",
    "Digest",
    "Record",
    "Standing",
    "advance",
    "compare_digests",
    "diagnose",
    "digest_rows",
    "digest_table",
    "find_changes",
    "is_cut_off",
    "marks_of",
    "predicted_ids",
    "record_of",
    "standings",
]
