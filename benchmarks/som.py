"""`train_map` beside fastersom and MiniSom, each with its own defaults for the radius.

The peers are run by the interpreter that TABLESURVEY_PEERS_PYTHON names.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import som_peer
from benchmarks.measuring import peers_python, print_header, print_row
from benchmarks.som_peer import N_EPOCHS, SHAPE, best_time
from tablesurvey.tasks.som.batch_som import train_map
from tablesurvey.tasks.som.bmu import find_winners, winner_distances

N_ROWS = 200_000
N_GROUPS = 20
HEADER = (
    "Data",
    "Columns",
    "`train_map`, s",
    "fastersom, s",
    "Speed-up",
    "With every row in every epoch",
    "Quantisation error over fastersom's",
    "MiniSom, s (extrapolated)",
    "Speed-up",
)


def run(data: Path) -> None:
    """The matrices are generated, so `data` is not read."""
    print(f"Maps of {SHAPE[0]}×{SHAPE[1]} units, {N_EPOCHS} epochs, {N_ROWS:,} rows.\n")
    print_header(*HEADER)
    for n_columns in (16, 64):
        for name, spread in ((f"{N_GROUPS} groups", 3), ("one Gaussian", 0)):
            print_row((name, str(n_columns), *compare(make_rows(n_columns, spread))))


def make_rows(n_columns: int, spread: float) -> np.ndarray:
    random = np.random.default_rng(0)
    centres = random.normal(scale=spread, size=(N_GROUPS, n_columns))
    return random.normal(centres[random.integers(N_GROUPS, size=N_ROWS)]).astype(np.float32)


def compare(matrix: np.ndarray) -> tuple[str, ...]:
    with TemporaryDirectory() as folder:
        paths = Path(folder, "matrix.npy"), Path(folder, "weights.npy")
        np.save(paths[0], matrix)
        fastersom, minisom = (
            float(subprocess.check_output([python, "-P", som_peer.__file__, peer, *paths]))
            for python, peer in ((peers_python(), "fastersom"), (sys.executable, "minisom"))
        )
        weights = np.load(paths[1])
    ours = best_time(lambda: train_map(matrix, SHAPE, N_EPOCHS))
    every_row = best_time(lambda: train_map(matrix, SHAPE, N_EPOCHS, every_row=True))
    our_error = train_map(matrix, SHAPE, N_EPOCHS).quantization_error(matrix)
    their_error = winner_distances(matrix, weights, find_winners(matrix, weights)).mean()
    return (
        f"{ours:.3f}",
        f"{fastersom:.2f}",
        f"{fastersom / ours:.1f}×",
        f"{fastersom / every_row:.1f}×",
        f"{our_error / their_error - 1:+.1%}",
        f"{minisom:.0f}",
        f"{minisom / ours:,.0f}×",
    )


if __name__ == "__main__":
    run(Path(sys.argv[1]))
