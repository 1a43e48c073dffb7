"""Each column's statistics, the associations between columns, and alerts."""

from tablesurvey.tasks.profile.alerts.results import Alert, Case
from tablesurvey.tasks.profile.results import Associations, ColumnProfile, Profile

__all__ = ["Alert", "Associations", "Case", "ColumnProfile", "Profile"]
