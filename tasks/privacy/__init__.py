"""Findings without rows, identifiers, free text, extreme values or small groups."""

from tablesurvey.tasks.privacy.steps import mask_sample, redact, redact_group

__all__ = ["mask_sample", "redact", "redact_group"]
