"""Base clusters: regions of the map grown from the minima of its U-matrix."""

import numpy as np

from tablesurvey.tasks.som.fitting import FittedMap
from tablesurvey.tasks.som.lattice import Lattice


def find_base_clusters(fitted: FittedMap) -> np.ndarray:
    """Each unit's base cluster. A minimum whose region would hold no row starts none."""
    seeds = find_minima(fitted.lattice, fitted.u_matrix)
    while True:
        regions = grow_regions(fitted.lattice, fitted.prototypes, seeds)
        peopled = np.bincount(regions, fitted.hits) > 0
        if peopled.all():
            return regions
        seeds = seeds[peopled]


def find_minima(lattice: Lattice, heights: np.ndarray) -> np.ndarray:
    """Units no higher than any neighbour. Of tied neighbours, the first is taken."""
    neighbours = lattice.neighbours
    around = np.where(neighbours >= 0, heights[neighbours], np.inf)
    accepted: list[int] = []
    for unit in np.flatnonzero(heights <= around.min(axis=1)).tolist():
        if set(accepted).isdisjoint(neighbours[unit].tolist()):
            accepted.append(unit)
    return np.array(accepted)


def grow_regions(lattice: Lattice, prototypes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Repeatedly give a region the free, touching unit that is nearest to its mean prototype."""
    n_units = lattice.n_units
    centred = prototypes.astype(np.float64) - prototypes.mean(axis=0)
    # Distances to a mean follow from dot products, so a step costs the same at any width.
    products = centred @ centred.T
    lengths = products.diagonal().tolist()
    neighbours = [[unit for unit in around if unit >= 0] for around in lattice.neighbours.tolist()]
    regions = np.full(n_units, -1)
    regions[seeds] = np.arange(len(seeds))
    free = set(range(n_units)) - set(seeds.tolist())
    dots = products[seeds]  # of each region's sum with every prototype
    sum_lengths = [lengths[seed] for seed in seeds]
    sizes = [1] * len(seeds)
    borders = [free.intersection(neighbours[seed]) for seed in seeds]

    def nearest(region: int) -> tuple[float, int, int]:
        dot, size = dots[region].item, sizes[region]
        costs = [(lengths[unit] - 2 * dot(unit) / size, unit) for unit in borders[region]]
        cost, unit = min(costs, default=(np.inf, -1))
        return cost + sum_lengths[region] / size**2, unit, region

    offers = [nearest(region) for region in range(len(seeds))]
    while free:
        _, unit, region = min(offers)
        # An offer for a unit that is gone is only too low, so it can be renewed when it comes up.
        if unit in free:
            free.remove(unit)
            regions[unit] = region
            sum_lengths[region] += 2 * dots.item(region, unit) + lengths[unit]
            dots[region] += products[unit]
            sizes[region] += 1
            borders[region].update(neighbours[unit])
        borders[region] &= free
        offers[region] = nearest(region)
    return regions
