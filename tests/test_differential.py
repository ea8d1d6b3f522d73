"""Random programs behave the same jitted and plain.

PIJIT_TEST_SEEDS=FIRST:END chooses other seeds, for a long run or to repeat one failure.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from harness import assert_alike
from random_programs import Program

import pijit

SEEDS = range(*map(int, os.environ.get("PIJIT_TEST_SEEDS", "0:50").split(":")))
CALLS = 4


def catching(f: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        try:
            return f(*args)
        except Exception as error:
            return error

    return call


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed: int) -> None:
    program = Program(seed)
    print(program.source)
    f = program.compile()
    jitted = pijit.jit(f)
    for call in range(CALLS):
        print(f"arguments({call})")
        assert_alike(catching(f), catching(jitted), program.arguments(call), {})
    arguments = program.arguments(1)
    with np.errstate(all="raise"):
        assert_alike(catching(f), catching(jitted), arguments, {})
    assert pijit.stats(jitted)["native_calls"] > 0
