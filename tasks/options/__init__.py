"""What users can set for each stage. Only the standard library is imported, so --help is quick."""

from dataclasses import field
from typing import Any


def described(default: object, description: str, **details: object) -> Any:
    """A setting's field. Its option, Python keyword and Prefect form show the description."""
    metadata = {"description": description, **details}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)
