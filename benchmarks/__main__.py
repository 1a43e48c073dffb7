"""Print the tables of docs/performance.md, each from a process of its own."""

import argparse
import os
import subprocess
import sys

TOPICS = ("peers", "scale", "features", "som", "reading", "concepts", "report")
TOPICS += ("clusters", "rules", "drivers", "timeline", "changes", "alerts", "unchanged")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", help="a folder that holds tables/, awkward/ and clustering/")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(TOPICS)}; by default all")
arguments = parser.parse_args()
if unknown := set(arguments.topics) - set(TOPICS):
    parser.error(f"unknown topic {min(unknown)}")

# These pin OpenBLAS to slow kernels, for us and the peers alike.
environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
environment.pop("PYTHONDONTWRITEBYTECODE", None)
for topic in arguments.topics or TOPICS:
    print(f"\n## {topic}\n", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{topic}", arguments.data]
    subprocess.run(command, env=environment, check=True)
