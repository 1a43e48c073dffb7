"""One peer's report, by its fastest ordinary route: `python profilers.py PEER SOURCE`."""

import os
import sys

peer, source = sys.argv[1:]
is_parquet = source.endswith(".parquet")
if peer == "skrub":  # It is faster from a Polars frame than from one of pandas.
    import polars as pl
    from skrub import TableReport

    frame = pl.read_parquet(source) if is_parquet else pl.read_csv(source, null_values="NA")
    TableReport(frame).write_html("report.html")
else:
    os.environ["YDATA_PROFILING_NO_ANALYTICS"] = "1"
    import pandas as pd
    from data_profiling import ProfileReport

    frame = pd.read_parquet(source) if is_parquet else pd.read_csv(source)
    ProfileReport(frame, minimal=peer == "ydata-profiling, minimal").to_file("report.html")
