"""The lengths of calibrated bagged and dragged intervals, over that of the one with no test.

Each is against the interval of the same fit, plain or weighted, at the level 0.95.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from timing import size

import dragsim

METHODS = [("bagging", 1.0), ("dragging", 0.8), ("dragging", 0.3)][: size(None, 1)]
CORRELATIONS = [0.3, 0.5, 0.7, 0.9, 1.0][size(0, -1) :]
THRESHOLDS = [0.5, 1.0, 1.5, 1.96, 3.0][: size(None, 1)]

if __name__ == "__main__":
    rows = []
    for (name, rho), corr, c in itertools.product(METHODS, CORRELATIONS, THRESHOLDS):
        for interval in ["fixed", "smoothed"] + ["percentile"] * (corr == 1 and c < 3):
            options = {"interval": interval, "corr": corr, "methods": name, "calibrate": True}
            length = dragsim.coverage(rho, c, np.linspace(0, 12, 121), **options)[name].length
            ratio = length / (2 * stats.norm.ppf(0.975) * np.sqrt(rho))
            setting = {"interval": interval, "method": name, "rho": rho, "corr": corr, "c": c}
            rows.append(setting | {"at 0": ratio[0], "least": ratio.min(), "most": ratio.max()})
    print(pd.DataFrame(rows).sort_values("interval", kind="stable").round(3).to_string())
