"""Functions that other people wrote, jitted as they are."""

import colorsys

import numpy as np
import pytest
from harness import assert_same
from numpy.polynomial import chebyshev, legendre, polynomial
from scipy.optimize import rosen_der
from scipy.spatial import distance

U, V = np.random.default_rng(0).random((2, 9))


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (chebyshev.chebval, (U, V)),
        (chebyshev.chebder, (U,)),
        (legendre.legval, (U, V)),
        (polynomial.polyval, (U, V)),
        (distance.chebyshev, (U, V)),
        (rosen_der, (U,)),
        (colorsys.rgb_to_hls, (0.2, 0.5, 0.9)),
    ],
)
def test_gives_the_same_result(function, args):
    assert_same(function, *args, breaks=True)
