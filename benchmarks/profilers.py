"""One peer's report, with default settings: `python profilers.py PEER SOURCE`."""

import os
import sys

import pandas as pd

peer, source = sys.argv[1:]
frame = pd.read_parquet(source) if source.endswith(".parquet") else pd.read_csv(source)
if peer == "skrub":
    from skrub import TableReport

    TableReport(frame).write_html("report.html")
else:
    os.environ["YDATA_PROFILING_NO_ANALYTICS"] = "1"
    from data_profiling import ProfileReport

    ProfileReport(frame, minimal=peer == "ydata-profiling, minimal").to_file("report.html")
