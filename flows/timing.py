"""When a survey recurs, checked before any server is started."""

import re
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from tablesurvey.tasks.outcomes import InputError, unknown

SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Timing:
    cron: str | None
    interval: timedelta | None
    timezone: str


def read_timing(values: Mapping[str, str], dataset: str) -> Timing:
    cron, interval, timezone = values.get("cron"), values.get("interval"), values.get("timezone")
    if (cron is None) == (interval is None):
        raise InputError(f"Give {dataset} either a cron or an interval, by option or survey.toml.")
    if timezone and timezone not in (known := zoneinfo.available_timezones()):
        raise unknown("time zone", timezone, sorted(known))
    return Timing(cron, None if interval is None else _duration(interval), timezone or "UTC")


def _duration(text: str) -> timedelta:
    found = re.fullmatch(r"([1-9]\d{0,6}) ?([smhdw]?)", text.strip())
    if found is None:
        raise InputError(f"Write the interval {text!r} as a number and s, m, h, d or w, like 30m.")
    return timedelta(seconds=int(found[1]) * SECONDS[found[2]])
