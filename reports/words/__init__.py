"""Sentences for each stage's facts, shared by the report, the JSON and the terminal."""
