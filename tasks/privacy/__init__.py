"""Findings without rows, identifiers, free text, extreme values or small groups."""

from tablesurvey.tasks.privacy.policy import shield
from tablesurvey.tasks.privacy.redacting import redact, redact_group

__all__ = ["redact", "redact_group", "shield"]
