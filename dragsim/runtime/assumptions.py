"""The words of `assume`, by which a user settles what dragsim cannot tell."""

from collections.abc import Iterable, Sequence

from dragsim.runtime import checks

Assume = str | Iterable[str] | None

MEANINGS = {
    "unchanged": "a function that is not repeatable is still the one that filled the store",
}
OF_A_STORE = ("unchanged",)


def assumed(assume: Assume, taken: Sequence[str]) -> tuple[str, ...]:
    """Return the given words, each of which must be one that this function takes."""
    words = checks.one_or_many("assume", () if assume is None else assume, may_be_empty=True)
    return tuple(checks.choice("assume", word, taken) for word in words)


def in_words(assume: Sequence[str]) -> list[str]:
    """Return the sentence that states each word with a result."""
    return [f"Assumed ({word}): {MEANINGS[word]}." for word in assume]
