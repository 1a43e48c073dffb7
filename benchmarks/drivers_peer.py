"""The seconds that pysubgroup takes for our search for subgroups. Runs among the peers.

Each round looks for the best high and the best low rule of up to three conditions on what the
earlier rounds leave unexplained, by beam search at its default width. A number offers a bound on
either side of each of 23 quantiles, as ours does; a category offers each value, or any other.

pysubgroup needs NumPy 1, so install `pysubgroup==0.9.0` and `pyarrow<20` apart, and name that
interpreter in TABLESURVEY_PEERS_PYTHON.
"""

import sys
import time

import numpy as np
import pandas as pd
import pysubgroup as ps

N_ENDS = 24
DEPTH = 3


def selectors(frame: pd.DataFrame) -> list:
    found = []
    for name, cells in frame.items():
        if cells.dtype.kind == "f":
            for bound in np.unique(cells.quantile(np.arange(1, N_ENDS) / N_ENDS)):
                found += [
                    ps.IntervalSelector(name, -np.inf, bound),
                    ps.IntervalSelector(name, bound, np.inf),
                ]
        else:
            equal = [ps.EqualitySelector(name, value) for value in cells.dropna().unique()]
            found += equal + [ps.NegatedSelector(each) for each in equal if len(equal) > 2]
    return found


def search(frame: pd.DataFrame, n_rounds: int) -> None:
    y = frame.pop("y").to_numpy()
    space, terms = selectors(frame), [np.ones(len(y))]
    for _ in range(n_rounds):
        matrix = np.column_stack(terms)
        residuals = y - matrix @ np.linalg.lstsq(matrix, y, rcond=None)[0]
        best = []
        for sign in (1, -1):
            task = ps.SubgroupDiscoveryTask(
                frame.assign(y=sign * residuals),
                ps.NumericTarget("y"),
                space,
                ps.StandardQFNumeric(0.5),
                result_set_size=1,
                depth=DEPTH,
            )
            best += ps.BeamSearch().execute(task).to_descriptions()
        terms.append(max(best, key=lambda pair: pair[0])[1].covers(frame))


if __name__ == "__main__":
    rows = pd.read_parquet(sys.argv[1])
    rows = rows.astype({name: object for name in rows if rows[name].dtype.kind not in "fb"})
    start = time.perf_counter()
    search(rows, int(sys.argv[2]))
    print(time.perf_counter() - start)
