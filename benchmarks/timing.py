"""Timing and memory helpers for the benchmarks, which report ratios within one run."""

import os
import subprocess
import sys
import time


def best_times(*jobs, repeats=5):
    """Run the jobs in turn, `repeats` times over, and return each one's fastest time."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def run_python(*arguments, cwd=None):
    """Run a fresh interpreter, and return its peak resident memory in MB."""
    child = subprocess.Popen([sys.executable, *arguments], cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} ended with status {status}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def report(name, value, *, at_least=None, at_most=None, detail=""):
    """Print a measured figure beside its target, if it has one."""
    target = ""
    if at_least is not None:
        target = f"  [at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}]"
    if at_most is not None:
        target = f"  [at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}]"
    print(f"{name}: {value:.3g}{target}" + (f"  ({detail})" if detail else ""), flush=True)
