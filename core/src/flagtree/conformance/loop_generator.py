"""A seeded generator of whole kernels with loops, such as backends pipeline and rewrite.

All data are small integers, so that every order of summation gives the same bits.
"""

import random

from .dot_loops import DotLoops
from .row_loops import RowLoops


def generate(seed, missing_dtypes=()):
    choices = random.Random(seed)
    while True:
        writer = (RowLoops if seed % 4 == 3 else DotLoops)(choices, missing_dtypes)
        if writer.write():
            return writer.kernel
