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
from dragsim.runtime.isolation import quiet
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
