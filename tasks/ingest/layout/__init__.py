"""Locate the table in a grid of text cells: below titles and header, above totals."""
