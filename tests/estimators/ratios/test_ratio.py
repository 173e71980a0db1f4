"""What every density ratio must do with its inputs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dragsim import DragsimWarning
from dragsim.learn import CalibratedRatio, KuLSIF, LogLinearRatio

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("ratio", [LogLinearRatio, KuLSIF, CalibratedRatio]),
]


def weights(ratio, X, y, U):
    fitted = pickle.loads(pickle.dumps(ratio().fit(X, y, X_unlabeled=U)))
    w = fitted.weights_
    assert w.min() >= 0
    assert w.mean() == pytest.approx(1)
    assert w.std() > 0.01
    assert fitted.effective_sample_size_ == pytest.approx(w.sum() ** 2 / (w @ w))
    if hasattr(fitted, "predict"):
        np.testing.assert_allclose(fitted.predict(X), w, atol=1e-9)
    return w


@pytest.mark.parametrize(
    "change",
    [
        lambda A: A * [1e6, 1e-6, 1],
        lambda A: A + 1e6,
        lambda A: np.column_stack([A, np.full(len(A), 0.1)]),
        lambda A: A.astype(object),
        lambda A: A.tolist(),
        lambda A: pd.DataFrame(A).astype("Float64"),
    ],
)
def test_units_constants_and_containers_do_not_matter(ratio, data, change):
    changed = weights(ratio, change(data.X), data.y, change(data.U))
    np.testing.assert_allclose(changed, weights(ratio, data.X, data.y, data.U), atol=1e-5)


def test_sparse_rows_give_the_dense_weights(ratio, data):
    X, U = (np.where(np.abs(A) < 0.4, 0, A) for A in (data.X, data.U))
    found = weights(ratio, sparse.csc_matrix(X), data.y, sparse.coo_array(U))
    np.testing.assert_allclose(found, weights(ratio, X, data.y, U), atol=1e-5)


def test_numbers_in_a_list_stay_numbers_beside_text(ratio, data):
    X, U = ([[a, b, "uv"[int(c > 0)]] for a, b, c in A] for A in (data.X, data.U))
    expected = weights(ratio, pd.DataFrame(X), data.y, pd.DataFrame(U))
    np.testing.assert_allclose(weights(ratio, X, data.y, U), expected)


def test_a_duplicated_column(ratio, data):
    doubled = weights(ratio, data.X[:, [0, 0, 1, 2]], data.y, data.U[:, [0, 0, 1, 2]])
    assert np.corrcoef(doubled, weights(ratio, data.X, data.y, data.U))[0, 1] > 0.9


def test_text_gaps_and_dates_are_encoded_as_one_would_by_hand(ratio, data):
    both = np.vstack([data.X, data.U])
    gap, red = np.arange(580) % 7 == 0, both[:, 2] > 0
    frame = pd.DataFrame(
        {
            "when": pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(both[:, 0], "D"),
            "size": np.where(gap, np.nan, both[:, 1]),
            "colour": np.where(red, "red", None),
        }
    )
    filled = np.where(gap, both[~gap, 1].mean(), both[:, 1])
    by_hand = np.column_stack([both[:, 0], filled, gap, red, ~red])
    found = weights(ratio, frame[:80], data.y, frame[80:])
    np.testing.assert_allclose(found, weights(ratio, by_hand[:80], data.y, by_hand[80:]), atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda U: U[["b", "a", "c"]], "another order"),
        (lambda U: U.rename(columns={"c": "d"}), "lacks 'c', has the extra column 'd'"),
        (lambda U: U.to_numpy()[:, :2], "has 2 columns, but X has 3"),
        (lambda U: U[:0], "X_unlabeled has no rows"),
        (lambda U: U.assign(b=np.inf), "X_unlabeled contains infinity, in column 'b'"),
        (lambda U: U.assign(b="text"), "numbers in one sample and text in the other"),
    ],
)
def test_bad_unlabelled_rows(ratio, data, spoil, message):
    X, U = (pd.DataFrame(A, columns=list("abc")) for A in (data.X, data.U))
    with pytest.raises(ValueError, match=message):
        ratio().fit(X, data.y, X_unlabeled=spoil(U))


def test_forgetting_the_unlabelled_rows_is_not_silent(ratio, data):
    with pytest.warns(DragsimWarning, match="no X_unlabeled"):
        assert (ratio().fit(data.X, data.y).weights_ == 1).all()
