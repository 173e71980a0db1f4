"""Timing and memory helpers for the benchmarks, which report ratios within one run."""

import math
import os
import signal
import subprocess
import sys
import time

# CI sets it, only to see that each script still runs. Nothing is then measured.
IS_TINY = bool(os.environ.get("DRAGSIM_TINY_BENCHMARKS"))


def size(full, tiny):
    """Return a size, or a list of cases, for this kind of run."""
    return tiny if IS_TINY else full


def best_times(*jobs, repeats=5):
    """Run the jobs in turn, `repeats` times over, and return each one's fastest time."""
    best = [float("inf")] * len(jobs)
    for _ in range(size(repeats, 1)):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def run_python(*arguments, cwd=None):
    """Run a fresh interpreter."""
    subprocess.run([sys.executable, *arguments], cwd=cwd, stdout=subprocess.DEVNULL, check=True)


def peak_memory(*arguments, cwd=None):
    """Run a fresh interpreter, and return its peak resident memory in MB.

    A child's peak starts at its parent's, so a small process stands between it and this one.
    """
    if IS_TINY:
        return math.nan
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, *arguments]
    return int(subprocess.check_output(command, cwd=cwd)) / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def interrupt_delay(*arguments, cwd=None, after=5, status=130):
    """Send Ctrl-C to a fresh interpreter after some seconds, and time how long it takes to end."""
    if IS_TINY:
        return math.nan
    child = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=cwd,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(after)
    start = time.perf_counter()
    child.send_signal(signal.SIGINT)
    if child.wait() != status:
        raise RuntimeError(f"{arguments} ended with status {child.returncode}")
    return time.perf_counter() - start


def report(name, value, *, at_least=None, at_most=None, detail=""):
    """Print a measured figure beside its target, if it has one."""
    target = ""
    if at_least is not None:
        target = f"  [at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}]"
    if at_most is not None:
        target = f"  [at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}]"
    print(f"{name}: {value:.3g}{target}" + (f"  ({detail})" if detail else ""), flush=True)
