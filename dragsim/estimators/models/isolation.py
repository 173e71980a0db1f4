"""Run scikit-learn for our own purposes, whatever the user's global settings are."""

from collections.abc import Iterator
from contextlib import contextmanager

import sklearn

from dragsim.runtime.isolation import one_thread, quiet


@contextmanager
def isolated() -> Iterator[None]:
    """Compute without warnings, and on one core, so that sums do not depend on the machine."""
    with (
        quiet(),
        one_thread(),
        sklearn.config_context(
            transform_output="default",
            enable_metadata_routing=False,
            array_api_dispatch=False,
            print_changed_only=True,
        ),
    ):
        yield
