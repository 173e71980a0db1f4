"""We neither depend on the process's settings nor leave them changed."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pytest
import sklearn

import dragsim
from dragsim.learn import assess
from dragsim.runtime.isolation import quiet, recorded_warnings
from dragsim.study import run_study

X = np.random.default_rng(0).normal(size=(130, 2))


def assessed(**options):
    return assess(X[:30], X[:30, 0] ** 2, X[30:], bags=1, workers=1, **options)


def studied():
    return run_study("drssl1", "tree", labeled=10, trials=2, bags=2, rng=0, workers=1)


@pytest.mark.parametrize("job", [assessed, studied])
def test_scikit_learns_settings_change_nothing(job):
    expected = job().to_json()
    settings = {"transform_output": "pandas", "enable_metadata_routing": True}
    with sklearn.config_context(**settings, print_changed_only=False):
        assert job().to_json() == expected


def test_calls_from_threads_leave_warnings_and_style_as_they_were():
    curves = dragsim.exact_curves(b=[0, 1])
    style = dict(mpl.rcParams)
    with ThreadPoolExecutor(4) as pool, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jobs = [pool.submit(studied) for _ in range(4)]
        jobs += [pool.submit(curves.save_figure, f"{i}.svg") for i in range(4)]
        for job in jobs:
            job.result()
        warnings.warn("still heard", stacklevel=1)
    assert str(caught[-1].message) == "still heard"
    assert dict(mpl.rcParams) == style


@pytest.mark.parametrize("first_to_leave", [0, 1])
def test_threads_that_overlap_leave_the_warnings_as_they_were(first_to_leave):
    """A simulation records its warnings while `read_data`, in another thread, ignores its own."""
    before = list(warnings.filters), warnings.showwarning
    all_inside = threading.Barrier(3)
    may_leave = [threading.Event(), threading.Event()]

    def stay(k):
        with (recorded_warnings, quiet)[k]() as caught:
            all_inside.wait()
            may_leave[k].wait()
            warnings.warn("own", stacklevel=1)
        return caught and [str(one) for one in caught]

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(stay, k) for k in range(2)]
        all_inside.wait()
        for k in (first_to_leave, 1 - first_to_leave):
            may_leave[k].set()
            assert jobs[k].result() == (["own"], None)[k]
    assert (warnings.filters, warnings.showwarning) == before


def test_another_threads_warnings_are_heard_meanwhile(recwarn):
    with quiet():
        warnings.warn("ours", stacklevel=1)
        other = threading.Thread(target=warnings.warn, args=("theirs",))
        other.start()
        other.join()
    assert [str(warning.message) for warning in recwarn] == ["theirs"]


class Lopsided:
    def fit(self, X, y, X_unlabeled):
        self.weights_ = np.exp(30 * X[:, 0])


def test_degenerate_weights_become_a_note():
    assert "a few rows carry nearly all the weight" in assessed(ratio=Lopsided()).to_json()
