"""How a table moves over time: trends, cycles, breaks, gaps and stuck columns."""

from tablesurvey.tasks.timeline.results import Timeline
from tablesurvey.tasks.timeline.tracing import NO_TIME, add_cluster_shares, trace_time

__all__ = ["NO_TIME", "Timeline", "add_cluster_shares", "trace_time"]
