"""Findings without rows, identifiers, free text, extreme values or small groups."""

from tablesurvey.tasks.privacy.steps import redact, redact_group, shield

__all__ = ["redact", "redact_group", "shield"]
