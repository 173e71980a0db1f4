"""Run the examples of the README and of docs/, page by page and in order."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Long runs are shrunk, and no browser is opened, by options that the examples leave out.
SMALLER = {
    "finite": "--reps 50",
    "selection": "--reps 3 --bags 3 --workers 1",
    "study": "--trials 1 --bags 1 --workers 1",
    "explore": "--no-open",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli):
    scope, output = {}, ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), scope)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, scope, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            scope = example.globs
        elif language == "text":  # shown output, from the command just above it
            assert all(line in output for line in code.splitlines() if line.strip() != "...")
        for line in re.findall(r"^dragsim (.*)", code.replace("\\\n", ""), re.MULTILINE):
            if "--scheduler" in line or "--data-dir" in line:
                continue  # tests/runtime/test_backends.py and the next test run these
            result = cli(line if "--reps" in line else f"{line} {SMALLER.get(line.split()[0], '')}")
            assert result.exit_code == 0, f"{line}: {result.stderr}"
            output = result.stdout
    plt.close("all")


def test_examples_on_the_real_data(cli, data_dir):
    Path("data").symlink_to(data_dir)
    Path("dragsim/study/tables").mkdir(parents=True)
    text = (ROOT / "docs" / "study.md").read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"^dragsim (.*--data-dir.*)", text, re.MULTILINE)
    assert lines
    for line in lines:
        result = cli(f"{line} {SMALLER['study']} --labeled 10")
        assert result.exit_code == 0, f"{line}: {result.stderr}"
        assert "failed" not in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_manual_can_be_finished():
    words = {page.name: len(page.read_text("utf-8").split()) for page in PAGES}
    assert [name for name, count in words.items() if count > 2200] == []
    assert sum(words.values()) <= 40_000
