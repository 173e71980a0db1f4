"""The manual as a site: its reference, and its pages in Chromium."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

DOCS = Path(__file__).parents[1] / "docs"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "sphinx", "-q", "-W", DOCS, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def articles(site):
    pages = [
        *(site / "reference").glob("*.html"),
        *(site / f"{p.stem}.html" for p in DOCS.glob("*.md")),
    ]
    return {
        path.stem: BeautifulSoup(path.read_text("utf-8"), "html.parser").article for path in pages
    }


@pytest.fixture
def phone(browser):
    with browser.new_context(offline=True, **PHONE) as context:
        yield context.new_page()


def entries(articles):
    return {one["id"]: one for page in articles.values() for one in page.select("dt.sig[id]")}


def described(signature):
    """Return the arguments that have words after their dash."""
    fields = signature.find_next_sibling("dd").find("dl", class_="field-list", recursive=False)
    heading = fields and fields.find(lambda tag: tag.name == "dt" and "Parameters" in tag.text)
    lines = heading.find_next_sibling("dd").select("p") if heading else []
    heads = [line.strong.text for line in lines if line.strong and re.search(r"– \S", line.text)]
    return set(re.findall(r"\w+", " ".join(heads)))


def test_every_argument_is_described(articles):
    lacking = {
        name: {one.select_one(".n").text for one in entry.select(".sig-param") if one.select(".n")}
        - described(entry)
        for name, entry in entries(articles).items()
    }
    assert "dragsim.learn.methods_for" in lacking
    assert {name: arguments for name, arguments in lacking.items() if arguments} == {}


def test_the_reference_has_public_members_and_right_links(articles):
    found = entries(articles)
    assert {"dragsim.Result.to_latex", "dragsim.Asymptotics.joint"} <= found.keys()
    assert not {"dragsim.Method.traits", "dragsim.learn.Data.opened"} & found.keys()
    for name in ("KuLSIF", "LogLinearRatio", "CalibratedRatio"):
        assert not found[f"dragsim.learn.{name}"].parent.select('a[href="#dragsim.learn.predict"]')
    for page, name in (("api", "exact_curves"), ("sandwich", "sandwich")):
        assert articles[page].select(f'a[href="reference/dragsim.html#dragsim.{name}"]')


def test_no_formula_is_left_as_typed(articles):
    for name, article in articles.items():
        prose = [text for text in article.strings if not text.find_parent(["pre", "code", "dt"])]
        typed = [one for one in prose if re.search(r"\w\^|\b[A-Za-z]_[A-Z∞]", one)]
        assert typed == [], name


def test_no_page_is_wider_than_a_phone_and_pictures_open_in_full(site, phone):
    for path in DOCS.glob("*.md"):
        phone.goto((site / f"{path.stem}.html").as_uri())
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360, path.name
        assert phone.locator("article img").count() == phone.locator("article a > img").count()
    phone.goto((site / "index.html").as_uri())
    phone.locator("article img").first.tap()
    phone.wait_for_url("**/figure1.png")


def test_a_search_finds_the_guide(site, phone):
    for words in ("asymptotics", "normal limit", "central limit theorem"):
        phone.goto(f"{(site / 'search.html').as_uri()}?q={words}")
        phone.wait_for_selector("ul.search li:nth-child(3), .search-summary:has-text('finished')")
        links = phone.eval_on_selector_all("ul.search li > a", "all => all.map(a => a.pathname)")
        assert any(link.endswith("/asymptotics.html") for link in links[:3]), words
