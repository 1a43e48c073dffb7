"""Findings as sentences, JSON, charts and a Quarto document. Nothing here computes a statistic."""
