import importlib

import pytest

WITHOUT = """
import sys
sys.modules.update(sklearn=None, distributed=None)
from dragsim.cli import main
main()
"""


@pytest.mark.parametrize("package", ["dragsim", "dragsim.learn", "dragsim.study"])
def test_every_public_name_loads_and_has_an_example(package):
    module = importlib.import_module(package)
    for name in set(module.__all__) - {"DragsimWarning"}:
        assert ">>>" in getattr(module, name).__doc__, name
        assert name in dir(module)


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("study", "learn"),
        ("assess f --target y", "learn"),
        ("finite --scheduler tcp://127.0.0.1:1", "cluster"),
    ],
)
def test_a_missing_extra_gets_one_line(python, line, extra):
    run = python("-c", WITHOUT, *line.split())
    assert run.returncode == 2
    assert run.stderr.count("\n") == 1
    assert f'pip install ".[{extra}]"' in run.stderr


def test_the_subpackages_load_as_attributes(python):
    run = python(
        "-c", "import dragsim; print(dragsim.learn.KuLSIF(), dragsim.study.Study.__name__)"
    )
    assert run.stdout == "KuLSIF() Study\n"
