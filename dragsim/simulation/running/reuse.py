"""Take outputs from a store, once a replay has shown that today's code gives them too."""

import logging

import numpy as np

from dragsim.report.words import listed
from dragsim.runtime.errors import warn
from dragsim.runtime.storage.replay import TOLERANCE
from dragsim.simulation.running.archive import Archive
from dragsim.simulation.running.checking import Checker
from dragsim.simulation.running.outputs import Outputs
from dragsim.simulation.running.replications import Replicator

Gathered = list[dict[str, Outputs]]  # for each setting and method


def no_outputs(replicator: Replicator) -> Gathered:
    """Return a study's outputs before anything has run."""
    return [
        {name: Outputs.empty(0, components) for name in replicator.methods}
        for components in replicator.components
    ]


def make_room(outputs: dict[str, Outputs], count: int) -> None:
    """Let each method's outputs in one setting hold so many replications."""
    outputs.update({name: one.with_room(count) for name, one in outputs.items()})


def reused(archive: Archive, replicator: Replicator, limit: int, checker: Checker) -> Gathered:
    """Return the newest edition that passes its replay, and let the archive add to that one."""
    loaded = {number: _loaded(archive, number, replicator, limit) for number in archive.editions}
    editions = {number: one for number, one in loaded.items() if any(map(_has_any, one))}
    changes = []
    for number, edition in editions.items():
        others = [one for one in editions.values() if one is not edition]
        if files := archive.files.changed(number):
            changes.append(
                f"{listed(files, 3)} has changed since it filled the store {archive.path}"
            )
        elif methods := _replayed(edition, others, checker):
            changes.append(
                f"method {listed(list(map(repr, methods)))} no longer gives what the store "
                f"{archive.path} holds, so something that it or draw uses has changed since it "
                "filled the store"
            )
        else:
            logging.getLogger("dragsim").info("Reusing replications from the store.")
            archive.add_to(number, is_reused=True)
            _warn_if_outdated(archive, archive.outdated[number])
            return edition
    # The cause of a change may lie in what the methods share, so none of them is trusted.
    archive.add_to(max(archive.editions, default=0) + bool(changes), is_reused=False)
    if changes:
        warn(f"{changes[0]}. All replications are run again.")
    else:
        _warn_if_outdated(archive, set().union(*archive.outdated.values()))
    return no_outputs(replicator)


def _warn_if_outdated(archive: Archive, outdated: set[str]) -> None:
    if outdated := outdated | archive.left_behind:
        warn(
            f"the code of {listed(sorted(outdated))}, or something that it uses, has changed "
            f"since it filled the store {archive.path}. Those replications are run again."
        )


def _loaded(archive: Archive, edition: int, replicator: Replicator, limit: int) -> Gathered:
    gathered = no_outputs(replicator)
    for position, name, rows, outputs in archive.saved(edition):
        room = len(gathered[position][name])
        if room <= rows[-1] and rows[0] < limit:
            make_room(gathered[position], min(max(int(rows[-1]) + 1, 2 * room), limit))
        gathered[position][name].paste(rows, outputs)
    return gathered


def _has_any(outputs: dict[str, Outputs]) -> bool:
    return any(one.done.any() for one in outputs.values())


def _replayed(edition: Gathered, others: list[Gathered], checker: Checker) -> list[str]:
    """Run a few replications of each setting again, and return any methods that differ.

    Among them is one in which each other edition differs, since at most one of the two is right.
    """
    for position, found in enumerate(edition):
        given = {name: one for name, one in found.items() if one.done.any()}
        disputed = {
            name: [row for other in others for row in _first_dispute(one, other[position][name])]
            for name, one in given.items()
        }
        if given and (changed := checker.of_a_store(position, given, disputed)):
            return changed
    return []


def _first_dispute(ours: Outputs, theirs: Outputs) -> list[int]:
    count = min(len(ours), len(theirs))
    differs = np.zeros(count, dtype=bool)
    for key in ours.values.keys() & theirs.values.keys():
        first, second = ours.values[key][:count], theirs.values[key][:count]
        is_close = np.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)
        differs |= ~is_close.all(axis=tuple(range(1, is_close.ndim)))
    return list(map(int, np.flatnonzero(differs & ours.done[:count] & theirs.done[:count])[:1]))
