"""Faults of a table, found on the sample and counted on all rows."""
