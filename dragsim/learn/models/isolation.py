"""Run scikit-learn for our own purposes, whatever the user's global settings are."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sklearn
from threadpoolctl import ThreadpoolController

from dragsim.runtime.isolation import quiet


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def isolated() -> Iterator[None]:
    """Compute without warnings, and on one core, so that sums do not depend on the machine."""
    with (
        quiet(),
        _thread_pools().limit(limits=1),
        sklearn.config_context(
            transform_output="default",
            enable_metadata_routing=False,
            array_api_dispatch=False,
            print_changed_only=True,
        ),
    ):
        yield
