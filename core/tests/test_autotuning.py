"""The heats in which a driver that `tunes_quickly` drops configurations."""

import pytest
import triton
from hypothesis import example, given
from hypothesis import strategies as st

import flagtree
from flagtree.triton_compat import launching


class Kernel:
    """Stands for a kernel whose launch takes as long as its configuration says."""

    arg_names = ()
    fn = staticmethod(lambda: None)

    def run(self, COST, **_):
        self.cost = COST


def tune(costs, slowdowns, disturbed=None):
    """The cost that wins, if each round of timing is slower than the truth by its factor.

    The first heat of the `disturbed` cost gets a single run, which takes far too long.
    """
    kernel = Kernel()

    def do_bench(launch, rep=100, **_):
        launch()
        if (kernel.cost, rep) == (disturbed, 3):
            return [50 * kernel.cost]
        cost = kernel.cost * slowdowns[(rep >= 20) + (rep >= 100)]
        return [cost] * (3 if rep == 100 else 9)

    with flagtree.use("cpu"), pytest.MonkeyPatch.context() as patch:
        launching.extend()
        patch.setattr(triton.runtime.driver.active, "tunes_quickly", True, raising=False)
        patch.setattr(triton.testing, "do_bench", do_bench)
        configs = [triton.Config({"COST": cost}) for cost in costs]
        tuner = triton.autotune(configs, [], do_bench=do_bench)(kernel)
        tuner.run(grid=(1,), warmup=False)
    assert len(tuner.configs_timings) == len(costs)
    return tuner.best_config.kwargs["COST"]


@given(
    st.lists(st.integers(990, 1300) | st.just(0), min_size=2, max_size=6, unique=True),
    st.tuples(*3 * [st.floats(0.5, 2)]),
)
@example([1000, 1001, 1150], (1, 1, 1.2))
@example([1150, 1050, 1000], (1, 1.2, 1))
@example([1000, 1001, 1050], (1, 1, 1.2))
def test_the_fastest_wins_however_the_speed_changes_between_rounds(costs, slowdowns):
    assert tune(costs, slowdowns) == min(costs)


def test_one_disturbed_run_does_not_lose_a_heat():
    assert tune([1500, 1000, 1200], (1, 1, 1), disturbed=1000) == 1000
