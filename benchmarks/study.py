"""How `dragsim study` scales: with workers, on a local Dask cluster, and with trials."""

import subprocess
import sys

from distributed import LocalCluster
from timing import best_times, peak_memory, report, run_python, size

STUDY = ("-m", "dragsim", "study", "--no-figure", "--quiet", *size((), ("--help",)))


def two_halves():
    """Two independent processes with half the trials each: all that this machine can gain."""
    command = [sys.executable, *STUDY, "--workers", "1", "--trials", "30"]
    for child in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]:
        child.wait()


def timed(*options):
    return best_times(lambda: run_python(*STUDY, "--trials", "60", *options), repeats=1)[0]


def main():
    one, two = timed("--workers", "1"), timed("--workers", "2")
    (halves,) = best_times(two_halves, repeats=1)
    report("two workers' speed over one", one / two, at_least=1.6, detail=f"{one:.0f} s on one")
    report("two independent processes' speed over one", one / halves)
    with LocalCluster(
        n_workers=size(2, 0), threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local:
        report(
            "Dask, time over the local pool",
            timed("--scheduler", local.scheduler_address) / two,
            at_most=1.25,
        )
    small = (
        "--dataset",
        "drssl1",
        "--learner",
        "linear",
        "--labeled",
        "10",
        "--bags",
        "2",
        "--workers",
        "1",
    )
    few, many = (peak_memory(*STUDY, *small, "--trials", trials) for trials in ("100", "1000"))
    report("peak memory at ten times the trials", many / few, detail=f"{many:.0f} MB")


if __name__ == "__main__":
    main()
