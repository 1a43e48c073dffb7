"""What the index pages and `tablesurvey list` say of a version, and of a source."""

from datetime import UTC, datetime
from typing import NamedTuple

from tablesurvey.reports.index.facts import Feed, Listed
from tablesurvey.reports.text import count, duration, listing

NO_CLUSTERS = "no clusters"
# Of a version's alarms, once they no longer stand alone.
FATES = {
    "accepted": "accepted",
    "repeated": "repeated",
    "repaired": "repaired",
    "superseded": "now the normal",
}


class Tag(NamedTuple):
    text: str
    tone: str  # a class of the style sheet


def groups_text(verdict: str, n_clusters: int, forced: bool) -> str:
    if verdict == "none":
        return NO_CLUSTERS
    if forced:
        return f"{count(n_clusters, 'group')} on request"
    return count(n_clusters, f"{verdict} cluster")


def alarms_text(n_alarms: int, standing: str) -> str:
    if not n_alarms:
        return "no alarm"
    return count(n_alarms, "alarm") + (f", {FATES[standing]}" if standing in FATES else "")


def is_alarming(version: Listed) -> bool:
    """A repeat is the next baseline, but no one has said yet that it was meant."""
    return bool(version.alarms) and version.standing in ("open", "repeated")


def alarms_tag(version: Listed) -> Tag:
    tone = "bad" if is_alarming(version) else "past" if version.alarms else "note"
    return Tag(alarms_text(len(version.alarms), version.standing), tone)


def state_tags(feed: Feed) -> list[Tag]:
    """A page adds "Stale" by itself, when it is opened after the source is overdue."""
    tags = [Tag("Failing", "bad")] * (feed.attempt.outcome == "failed")
    tags += [Tag("Alarm", "bad")] * bool(feed.latest and is_alarming(feed.latest))
    tags += [Tag("Stale", "warning")] * (feed.longest_wait is not None)
    return tags or [Tag("Healthy", "good")]


def attempt_text(feed: Feed) -> str:
    """How the last check of the source ended."""
    last = feed.attempt
    if last.outcome == "new":
        return f"It found a new version, v{last.version}."
    if last.outcome == "unchanged":
        checks = f" in the last {last.n_runs:,} checks" if last.n_runs > 1 else ""
        return f"The source was unchanged{checks}: still v{last.version}."
    runs = f"The last {last.n_runs:,} runs failed, since {time_text(last.since)}"
    lead = runs if last.n_runs > 1 else "That run failed"
    if last.error is None:
        return f"{lead}. The dataset is private, so the cause is only in the run's own output."
    return f"{lead}: {last.error}"


def wait_text(feed: Feed) -> str:
    if feed.longest_wait is None or feed.latest is None:
        return ""
    wait = duration((feed.attempt.at - feed.latest.created).total_seconds())
    return f"No new version for {wait}. Recent ones came within {duration(feed.longest_wait)}."


def overdue_text(feed: Feed) -> str:
    missed = f"A run was due at {time_text(feed.due)}" if feed.due else "The usual run is overdue"
    return f"{missed}, and none has ended since. Is the schedule still running?"


def repair_text(feed: Feed) -> str:
    labels = listing((f"v{number}" for number in feed.repaired), most=3)
    return f"The alarms of {labels} were repaired." if labels else ""


def time_text(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
