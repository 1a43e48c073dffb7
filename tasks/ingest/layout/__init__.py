"""Where the table lies in a grid of cells: below titles, under its header, above totals."""
