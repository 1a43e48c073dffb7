"""Each column's statistics, the associations between columns, and alerts."""

from tablesurvey.tasks.profile.alerts.checks import find_alerts
from tablesurvey.tasks.profile.alerts.results import Alert, Case
from tablesurvey.tasks.profile.associations import associate
from tablesurvey.tasks.profile.columns import profile_table
from tablesurvey.tasks.profile.results import Associations, ColumnProfile, Profile

__all__ = [
    "Alert",
    "Associations",
    "Case",
    "ColumnProfile",
    "Profile",
    "associate",
    "find_alerts",
    "profile_table",
]
