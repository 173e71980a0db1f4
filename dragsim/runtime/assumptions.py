"""The words of `assume`, by which a user settles what dragsim cannot tell."""

from collections.abc import Iterable, Sequence

from dragsim.runtime import checks

Assume = str | Iterable[str] | None

MEANINGS = {
    "random": "the labelled rows are a random sample, and any marked rows left empty a random part",
    "blind": "a column that equals the target wherever that is known was made without seeing it",
    "independent": "repeated labelled rows are separate observations",
    "nested": "the clusters are numbered within strata",
    "crossed": "the same cluster may be in several strata",
    "values": "what looks like a code for a gap, or like two units, is meant as written",
    "population": "the table is the whole population",
    "shift": "the unlabelled rows really lie elsewhere",
    "unchanged": "a function that is not repeatable is still the one that filled the store",
}
OF_A_STORE = ("unchanged",)
OF_A_DESIGN = ("random", "blind", "independent", "nested", "crossed", "values")


def assumed(assume: Assume, taken: Sequence[str]) -> tuple[str, ...]:
    """Return the given words, each of which must be one that this function takes."""
    words = checks.one_or_many("assume", () if assume is None else assume, may_be_empty=True)
    return tuple(checks.choice("assume", word, taken) for word in words)


def in_words(assume: Sequence[str]) -> list[str]:
    """Return the sentence that states each word with a result."""
    return [f"Assumed ({word}): {MEANINGS[word]}." for word in assume]
