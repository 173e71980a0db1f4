"""The columns that `choose` adds to a file."""

from dragsim.data.files.sheet import key
from dragsim.runtime.files import MARKS

CHANCES = "label_probability"
ROUNDS = "label_round"
EARLIER_CHANCES = "earlier_probability"
DESIGN = "label_design"
OF_OPTIONS = {option: f"label_{option}" for option in ("cluster", "weights", "exposure")}
_OF_CHOOSE = (MARKS, CHANCES, ROUNDS, EARLIER_CHANCES, DESIGN, *OF_OPTIONS.values())
_KEYS_OF_CHOOSE = set(map(key, _OF_CHOOSE))


def is_of_choose(name: str) -> bool:
    """Tell a column that `choose` adds, however it has been respelled."""
    return key(name) in _KEYS_OF_CHOOSE
