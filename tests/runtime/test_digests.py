"""A digest takes time in proportion to its object, and refuses none."""

import dataclasses
import functools
import re
import sqlite3
import threading
from pathlib import Path

import pytest

from dragsim.runtime import users_code
from dragsim.runtime.storage.code import CodeDigests
from dragsim.runtime.storage.content import digest


class Node:
    pass


def graph(last):
    nodes = [Node() for _ in range(40)]
    for k, node in enumerate(nodes):
        node.neighbours = [nodes[k - 1], nodes[k - 2], nodes[k - 5]]
    nodes[20].value = last
    return nodes


def chain(last, length=2000):
    return functools.reduce(lambda inner, _: {"next": inner}, range(length), last)


def doubling(last):
    return functools.reduce(lambda inner, _: [inner, inner], range(60), last)


def cached_static(last):
    class Table:
        @staticmethod
        @functools.cache
        def value():
            return last

    return Table


def annotated(last):
    @dataclasses.dataclass
    class Rows:
        size: int = last

    return Rows


@pytest.mark.parametrize(
    "make",
    [
        graph,
        chain,
        functools.partial(chain, length=40),
        doubling,
        cached_static,
        annotated,
        lambda last: re.compile(f"a{last}"),
        lambda last: [threading.Lock(), sqlite3.connect(":memory:"), (k for k in ()), last],
    ],
)
def test_an_awkward_object_is_told_from_another(make):
    of = CodeDigests().of
    assert of(make(0)) == of(make(0)) != of(make(1))


def test_the_digests_of_release_0_3_stay():
    shared = [1.5, {"b": {2, 3}, "a": None}]
    ring = [shared, shared]
    ring.append(ring)
    assert digest(ring) == "51dbc1ded082d227"
    assert digest([shared] * 30_000 + [[k] for k in range(30_000)]) == "9a548b750e6930fa"


@pytest.mark.parametrize(
    ("file", "is_users"),
    [
        ("/work/env/script.py", True),
        ("/work/site-packages.py", True),
        ("/cache/archive/lib/python3.11/site-packages/sklearn/base.py", False),
        ("/usr/lib/python3/dist-packages/numpy/__init__.py", False),
    ],
)
def test_any_folder_of_packages_is_installed_code(file, is_users):
    assert users_code.is_users(str(Path(file))) == is_users


def test_what_pip_has_put_on_the_path_is_installed_code(monkeypatch):
    folder = Path("target").resolve()
    (folder / "thing-1.dist-info").mkdir(parents=True)
    (folder / "thing-1.dist-info/RECORD").write_text("thing/__init__.py,,\n")
    monkeypatch.syspath_prepend(folder)
    files = [folder / "thing/core.py", folder / "mine.py"]
    assert [users_code.is_users(str(one)) for one in files] == [False, True]
