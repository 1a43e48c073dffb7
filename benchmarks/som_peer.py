"""Time one peer's map. Run by the peers' interpreter, so it imports nothing of tablesurvey.

Arguments: the peer's name, the matrix (.npy) and where to save the weights (.npy).
Prints the seconds that training takes.
"""

import sys
import time
from collections.abc import Callable
from timeit import repeat

import numpy as np

SHAPE = (20, 20)
N_EPOCHS = 10
N_REPEATS = 3
# MiniSom's time is linear in rows and epochs, so one epoch on these many rows is scaled up.
MINISOM_ROWS = 10_000


def best_time(train: Callable[[], object]) -> float:
    return min(repeat(train, number=1, repeat=N_REPEATS))


def time_fastersom(matrix: np.ndarray, weights_path: str) -> float:
    from fastersom import SOM

    som = SOM(*SHAPE, n_epochs=N_EPOCHS, random_state=0, device="cpu")
    seconds = best_time(lambda: som.fit(matrix))
    np.save(weights_path, som.weights_)
    return seconds


def time_minisom(matrix: np.ndarray) -> float:
    from minisom import MiniSom

    som = MiniSom(*SHAPE, matrix.shape[1], topology="hexagonal", random_seed=0)
    start = time.perf_counter()
    som.train_batch_offline(matrix[:MINISOM_ROWS], 1)
    return (time.perf_counter() - start) * N_EPOCHS * len(matrix) / MINISOM_ROWS


if __name__ == "__main__":
    peer, matrix_path, weights_path = sys.argv[1:]
    rows = np.load(matrix_path)
    print(time_fastersom(rows, weights_path) if peer == "fastersom" else time_minisom(rows))
