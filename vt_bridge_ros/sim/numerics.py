"""Quick arithmetic on small arrays, for code that runs at each physics step."""

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array

# The Cholesky factorisation raises a smaller diagonal element to this.
MIN_DIAGONAL = 1e-12


def clip(values: Array, bound: Array | float) -> Array:
    """Return the values limited to the range from -bound to bound. It takes a third of `numpy.clip`'s time."""
    return np.asarray(np.minimum(np.maximum(values, -bound), bound))


def low_pass(previous: Array, new: Array, retention: float) -> Array:
    """Return one step of a first-order filter: retention * previous + (1 - retention) * new."""
    if not retention:
        return new
    return new + retention * (previous - new)


def solve_positive_definite(matrix: Array, vector: Array) -> Array:
    """Return x with matrix @ x = vector, and overwrite the matrix. It takes a third of numpy's time."""
    solution = np.empty(len(vector))
    mujoco.mju_cholFactor(matrix, MIN_DIAGONAL)
    mujoco.mju_cholSolve(solution, matrix, vector)
    return solution
