"""The loop that every Gibbs model shares, on a sampler whose counts are its number of sweeps."""

import numpy as np
import pytest

from themery.inference.gibbs.driver import Sampler, run_chain
from themery.inference.gibbs.schedule import Schedule


class Counting(Sampler):
    def __init__(self, base=0):
        self.base, self.sweeps, self.saved = base, 0, []

    def advance(self, stop, report):
        self.sweeps = stop
        report(stop)

    def end_round(self):
        return -1.0

    def counts(self):
        return [np.array([self.base + self.sweeps], np.int32)]

    def checkpoint(self, trace):
        self.saved.append((self.sweeps, trace))


def run(sampler, schedule, *resumed):
    return run_chain(sampler, schedule, sampler.base + 1000, lambda done, total: None, *resumed)


def test_the_last_states_are_averaged_and_only_earlier_ones_are_saved():
    sampler = Counting()
    samples = run(sampler, Schedule(47, burn_in=10, tol=0, n_samples=3, lag=5))
    assert (samples.sums[0][0], samples.n_samples) == (37 + 42 + 47, 3)
    assert (samples.sweeps, samples.converged, len(samples.trace)) == (47, False, 5)
    assert [sweeps for sweeps, _ in sampler.saved] == [10, 20, 30]


def test_a_sampler_may_average_every_sweep_from_the_first_sample():
    sampler = Counting()
    sampler.averages_every_sweep = True
    samples = run(sampler, Schedule(47, burn_in=10, tol=0, n_samples=3, lag=5))
    assert (samples.sums[0][0], samples.n_samples) == (sum(range(37, 48)), 11)


def test_a_flat_trace_converges_after_six_rounds_whether_or_not_it_is_resumed():
    sampler = Counting()
    schedule = Schedule(500, burn_in=20, tol=1e-3, n_samples=3, lag=5)
    for samples in (run(sampler, schedule), run(Counting(), schedule, *sampler.saved[3])):
        assert (samples.sweeps, samples.converged) == (90, True)
        assert samples.sums[0][0] == 80 + 85 + 90


@pytest.mark.parametrize("base", [2**24 + 1, 2**30 + 1])
def test_sums_are_exact_past_float32_and_int32(base):
    samples = run(Counting(base), Schedule(30, burn_in=0, tol=0, n_samples=3, lag=10))
    assert samples.sums[0][0] == 3 * base + 60
