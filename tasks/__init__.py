"""The analysis: plain typed functions over Polars and NumPy, one folder a stage."""
