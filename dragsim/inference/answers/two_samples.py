"""What the results of `infer` and `assess` share."""

from typing import TYPE_CHECKING

from dragsim.data.overwriting import ResultOnRows
from dragsim.data.sample import Data
from dragsim.data.values.table import SourceTable


class TwoSampleResult(ResultOnRows):
    """A result on a user's labelled and unlabelled rows, which a subclass gives as `data`."""

    if TYPE_CHECKING:  # a real property would become the default of a subclass's field

        @property
        def data(self) -> Data:
            """The rows as numbers."""

    @property
    def labeled(self) -> int:
        """The number of labelled rows, n."""
        return len(self.data.X)

    @property
    def unlabeled(self) -> int:
        """The number of unlabelled rows, N."""
        return len(self.data.X_unlabeled)

    @property
    def _table(self) -> SourceTable:
        return self.data.table
