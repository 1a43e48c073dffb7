"""The form that starts a run in the Prefect UI: the usual settings first, the others by subject."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, GetJsonSchemaHandler

from tablesurvey.flows.settings import CONCEPTS, MACHINERY, READING, Settings

# These are parameters of the flows too, so that the form can show them before the others.
FIRST = ("target", "variants", "ignore", "where", "baseline")
# The subjects of the others, after those of the survey itself.
SUBJECTS = {
    "Reading": READING,
    "Concepts": CONCEPTS,
    "Running": tuple(name for name in MACHINERY if name != "name"),
}
# Where a setting's name makes no title.
TITLES = {
    "name": "dataset name",
    "per": "one row per",
    "measure": "rule measure",
    "pdf": "PDF",
    "quarto": "Quarto program",
    "download_quarto": "download Quarto",
    "dask": "Dask scheduler",
    "cache_mb": "cache size in MB",
}


def form_field(title: str, position: int, default: object = ...) -> Any:
    """A flow parameter's default. Prefect would title it by its name, in the signature's order."""
    return Field(default, json_schema_extra={"title": title, "position": position})


class _BySubject:
    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        reference = handler(core)
        schema = handler.resolve_ref_schema(reference)
        fields = {name: field for name, field in schema["properties"].items() if name not in FIRST}
        subjects = {name: subject for subject, names in SUBJECTS.items() for name in names}
        order = [*(name for name in fields if name not in subjects), *subjects]
        for position, name in enumerate(order):
            title = TITLES.get(name, name.replace("_", " "))
            fields[name] |= {
                "title": f"{subjects.get(name, 'Survey')}: {title}",
                "position": position,
            }
        # The server must let the first ones pass here too. The flow refuses a misspelt name.
        schema.update(properties=fields, additionalProperties=True)
        return reference


MoreSettings = Annotated[Settings, _BySubject()]


def with_first(settings: Settings, **first: Any) -> Settings:
    """A field that is left empty overrules nothing."""
    return replace(settings, **{name: value for name, value in first.items() if value})


def as_parameters(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings as the flow's parameters, each where the form shows it."""
    first = {name: settings[name] for name in FIRST if settings.get(name)}
    return {**first, "settings": {k: v for k, v in settings.items() if k not in FIRST}}
