"""The page in real Chromium, opened from disk. Any console message or request fails a test."""

import io
import math
import re
import time
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import dragsim
from dragsim.explorer.page import RANGES
from dragsim.traits import TRAITS

ALL = ",".join(TRAITS)
FIGURE_1 = "dragsim curves --rho 0.8 --c 1.96"
PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def visit(browser, cli):
    """Return a function that writes the page with some options, and opens it at an address."""
    problems, contexts = [], []

    def opened(address="", options="", **context):
        assert cli(f"explore --no-open {options}").exit_code == 0
        url = Path("dragsim-explore.html").resolve().as_uri()
        contexts.append(browser.new_context(offline=True, **context))
        page = contexts[-1].new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on(
            "request", lambda sent: sent.url.startswith((url, "data:")) or problems.append(sent.url)
        )
        page.goto(url + address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert problems == []


def go(page, address):
    script = (
        "to => new Promise(done => { addEventListener('hashchange', done); location.hash = to })"
    )
    page.evaluate(script, address)


def saved(page, what):
    page.wait_for_timeout(110)  # Chromium drops a burst of downloads
    with page.expect_download() as download:
        page.click(f"#save-{what}")
    return Path(download.value.path()).read_text("utf-8")


def numbers(page):
    """Return the table that the button hands to the browser, without waiting for a download."""
    script = """() => {
        let address;
        HTMLAnchorElement.prototype.click = function () { address = this.href; };
        document.getElementById("save-numbers").click();
        delete HTMLAnchorElement.prototype.click;
        return address;
    }"""
    return pd.read_csv(io.StringIO(unquote(page.evaluate(script).partition(",")[2])))


def text(page, selector):
    return " ".join(page.text_content(selector).split())


def field(name):
    return f"[name={name}][type=text]"


def type_over(page, name, keys):
    page.click(field(name), click_count=3)
    page.keyboard.type(keys)


def assert_exact(page, cli):
    """The saved numbers must be those of the command that the page shows."""
    line = text(page, "#command").removeprefix("dragsim ")
    printed = cli(f"{line} --engine exact --format csv --no-figure").stdout
    ours = numbers(page)
    theirs = pd.read_csv(io.StringIO(printed))[ours.columns]
    theirs = pd.concat(
        [rows.sort_values("b") for _, rows in theirs.groupby("method", sort=False)],
        ignore_index=True,
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=0, atol=1e-6)


def random_settings(count):
    rng = np.random.default_rng(15)
    for _ in range(count):
        replace = bool(rng.integers(2))
        fractions = RANGES["bag_fraction" if replace else "subagging_fraction"]
        yield {
            "rho": rng.choice([*RANGES["rho"], *rng.uniform(*RANGES["rho"], 4)]),
            "c": rng.choice([*RANGES["c"], *rng.uniform(*RANGES["c"], 6)]),
            "bags": [None, None, 1, 7][rng.integers(4)],
            "bag_fraction": rng.choice([*fractions, *rng.uniform(*fractions, 4)]),
            "rule": str(rng.choice(["hard", "soft", "scad"])),
            "test_se": str(rng.choice(["plain", "own"])),
            "replace": replace,
        }


def address_of(setting):
    parts = [
        f"{key}={'inf' if value is None else str(value).lower()}" for key, value in setting.items()
    ]
    return "#" + "&".join([*parts, f"methods={ALL}"])


def test_it_agrees_with_the_exact_engine_at_random_settings(visit):
    page = visit()
    for setting in random_settings(40):
        go(page, address_of(setting))
        for name, rows in numbers(page).groupby("method"):
            exact = dragsim.exact_curves(b=rows.b.to_numpy(), methods=name, **setting)[name]
            for metric in ("bias", "bias2", "variance", "mse"):
                np.testing.assert_allclose(rows[metric], getattr(exact, metric), rtol=0, atol=1e-6)


def ranges_in(words):
    ranges = []
    for stretch in filter(None, words.partition(" for ")[2].rstrip(".").split(" and ")):
        ends = [float(end) for end in re.findall(r"\d[\d.e-]*", stretch)]
        below = [0] * (stretch == "every b" or stretch.startswith("b <"))
        above = [math.inf] * (stretch == "every b" or stretch.startswith("b >"))
        ranges.append((*below, *ends, *above))
    return ranges


def test_its_sentences_agree_with_wins(visit):
    page = visit()
    for setting in random_settings(40):
        go(page, address_of(setting))
        for name, sentence in (("dragging", "#duel"), ("dragging-refit", "#second-duel")):
            said = ranges_in(text(page, sentence))
            expected = dragsim.wins("bagging", name, **setting)
            assert np.ravel(said) == pytest.approx(np.ravel(expected), abs=0.0051), setting
            assert all(low < high for low, high in said)


@pytest.mark.parametrize("rule", ["hard", "soft", "scad"])
def test_the_keyboard_reaches_both_ends_of_every_control(visit, cli, rule):
    page = visit(f"#rule={rule}&methods={ALL}")
    for control in ("c", "rho", "bags", "bag_fraction"):
        for key in ("Home", "End") if control in ("c", "bags") else ("End", "Home"):
            page.press(f"#{control}", key)
            assert_exact(page, cli)
    assert "--rho 0.01 --c 6" in text(page, "#command")
    page.press("[name=test_se]:checked", "ArrowRight")
    page.press("[name=replace]:checked", "ArrowRight")
    assert "--test-se own --bag-fraction 0.05 --no-replace" in text(page, "#command")
    assert_exact(page, cli)
    page.press("#bag_fraction", "End")
    assert "--bag-fraction 0.95" in text(page, "#command")
    assert_exact(page, cli)
    for key in ("End", "Home"):
        page.press("#b", key)
        assert "NaN" not in page.inner_html("main")


def test_it_starts_at_figure_1_or_at_the_commands_options(visit, cli):
    page = visit()
    assert text(page, "#command") == FIGURE_1
    expected = "Lowest MSE: DR-SSL for b < 0.39 and b > 3.56; dragging for 0.39 < b < 3.56."
    assert text(page, "#winners") == expected
    assert "never worse" in text(page, "#duel")
    assert "5% of plain tests, and 2.8% of weighted" in text(page, "#levels")
    strokes = [line.get_attribute("stroke") for line in page.locator("#mse path").all()]
    assert strokes[1:] == [TRAITS[name].colour for name in ("bagging", "dr-ssl", "dragging")]

    options = (
        "--rho 0.333 --c 1.234 --rule soft --test-se own --bags 7 --bag-fraction 0.42 --no-replace"
    )
    page = visit(options=f"{options} --method dragging --b 1.5")
    assert text(page, "#command").startswith(f"dragsim curves {options} --method dragging")
    assert text(page, "#at-b") == "at b = 1.5"
    assert_exact(page, cli)
    page.click("text=Dragging loses")
    expect(page.locator("#duel")).to_contain_text("0.38")


def test_values_on_hover_and_on_focus(visit):
    page = visit()
    box = page.locator("#mse").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 100)
    mse = dragsim.exact_curves(b=[5, 2.05])["dragging"].mse
    assert (text(page, "#at-b"), text(page, "#row-dragging td:last-child")) == (
        "at b = 5",
        f"{mse[0]:.4f}",
    )
    page.press("#mse", "ArrowRight")
    assert f"dragging {mse[1]:.4f}" in page.get_attribute("#mse", "aria-valuetext")
    atom = dragsim.distribution("base", 2.05).atom
    assert f"At b = 2.05, base answers exactly 0 in {atom:.0%}" in text(page, "#why-words")


@pytest.mark.parametrize("rule", ["hard", "soft"])
def test_the_drawn_densities_are_those_of_distribution(visit, rule):
    page = visit(f"#rule={rule}&b=3&pair=dragging")
    areas, means = [], []
    for shape in page.locator("#why path[opacity='0.18']").all():
        x, y = np.array(shape.get_attribute("d")[1:].split(), float).reshape(-1, 2).T
        value = -3 + (y - 340) / (28 - 340) * 10.5  # the axis runs from −3 to 7.5
        areas.append(np.trapezoid(x - x[0], value))
        means.append(np.trapezoid((x - x[0]) * value, value))
    plain, bagged = (dragsim.distribution(name, 3, rule=rule) for name in ("dr-ssl", "dragging"))
    assert areas[0] / areas[1] == pytest.approx(1 - plain.atom, abs=0.02)
    assert np.divide(means, areas[1]) == pytest.approx([plain.mean, bagged.mean], abs=0.04)


@pytest.mark.parametrize("c", [0.8, 1.2, 1.6, 2.4])
def test_the_soft_rules_atom_is_not_drawn_as_a_density(visit, c):
    shape = visit(f"#rule=soft&c={c}&b=2").locator("#why path[opacity='0.18']").first
    x = np.array(shape.get_attribute("d")[1:].split(), float)[::2]
    room = float(shape.evaluate("path => path.ownerSVGElement.clientWidth")) - x[0]
    # The rule only shifts Z, whose own peak is drawn at 0.42 of the room.
    assert x.max() - x[0] <= 0.42 * room


def test_a_link_shares_the_state(visit):
    page = visit()
    page.fill(field("c"), "3.3")
    page.check("[name=replace][value=false]")
    page.uncheck("[name=methods][value=base]")
    expect(page).to_have_url(re.compile("replace=false&methods=bagging"))
    assert "--c 3.3 --bag-fraction 0.5 --no-replace" in text(page, "#command")
    other = visit("#" + page.url.partition("#")[2], options="--rho 0.1 --rule scad --bags 3")
    assert text(other, "main") == text(page, "main")


def test_what_cannot_be_used_changes_nothing(visit):
    page = visit("#methods=base")
    page.fill(field("rho"), "")
    page.keyboard.type("10\n")
    assert page.is_visible("text=Give a number from 0.01 to 1.")
    page.click("[name=methods][value=base]")
    assert page.is_visible("text=At least one method must stay.")
    assert text(page, "#command") == f"{FIGURE_1} --method base"
    assert page.input_value(field("rho")) == "0.8"
    assert page.is_checked("[name=methods][value=base]")


@pytest.mark.parametrize(
    "nonsense",
    [
        "rho=0&c=1e999&bags=2.5&b=-1&bag_fraction=0x1&c=",
        "rule=constructor&methods=base,nope&pair=base&toString=1&%E0%A4%A",
        "replace=false&bag_fraction=1.5",
        "rule=<b id=mine>bold</b>",
    ],
)
def test_nonsense_in_the_address_falls_back_and_stays_text(visit, nonsense):
    page = visit(f"#{nonsense}")
    assert text(page, "#command") == FIGURE_1
    assert page.is_visible("#ignored")
    assert page.locator("#ignored *").count() == 0


def test_the_numbers_are_downloaded(visit):
    page = visit(f"#methods={ALL}")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(saved(page, "numbers"))), numbers(page))


def test_the_saved_figure_stands_alone(visit):
    picture = ElementTree.fromstring(saved(visit(color_scheme="dark"), "figure"))
    assert "ρ = 0.8, c = 1.96, hard rule, infinitely many bags" in picture.itertext()
    assert picture.get("color") == "#000"
    assert "no test" in picture.itertext()
    assert "no test" in saved(visit("#c=6&rule=soft"), "figure")
    assert len(picture.findall(".//{*}path[@stroke='#D55E00']")) == 3 + 1


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_fits_a_phone_in_either_scheme(visit, scheme, is_dark):
    address = f"#c=6&rule=scad&bag_fraction=0.05&b=40&methods={ALL}"
    page = visit(address, viewport={"width": 360, "height": 640}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", paper)[0]) < 128) == is_dark
    page.focus("#bags")  # the panels stay in view, above the control
    panel, control = (page.locator(name).bounding_box() for name in ("#mse", "#bags"))
    assert 0 <= panel["y"] < panel["y"] + panel["height"] <= control["y"]


def test_retyping_a_number_does_not_undo_the_next_click(visit):
    page = visit()
    page.click(field("rho"), click_count=3)
    page.keyboard.type("0.8")
    page.click("[name=rule][value=scad]")
    assert text(page, "#command").startswith(f"{FIGURE_1} --rule scad")
    assert not page.is_visible("#refusal")


def test_b_stays_and_the_axis_holds_it(visit):
    page = visit("#c=4&b=7")
    for c in ("0.5", "4", "1"):
        page.fill(field("c"), c)
        assert (text(page, "#at-b"), page.get_attribute("#b", "max")) == ("at b = 7", "8")
    page.fill(field("b"), "12")
    assert (text(page, "#at-b"), page.get_attribute("#b", "max")) == ("at b = 12", "15")
    for keys in ("100\n", "2\n", "233\n"):
        type_over(page, "b", keys)
        assert page.get_attribute("#b", "max") == ("100" if keys == "100\n" else "5")

    go(page, "#b=100")
    page.mouse.move(*place_on(page, "b", 0.5))
    page.mouse.down()
    page.mouse.move(*place_on(page, "b", 0.02))  # the axis waits until the thumb is let go
    assert (text(page, "#at-b"), page.get_attribute("#b", "max")) == ("at b = 2", "100")
    page.mouse.up()
    assert (text(page, "#at-b"), page.get_attribute("#b", "max")) == ("at b = 2", "5")


def test_a_number_is_read_as_typed_or_refused(visit):
    page = visit()
    for keys, c in (("0,5", "0.5"), (",25", "0.25"), (" 3 ", "3"), ("\uff12", "2")):
        type_over(page, "c", f"{keys}\n")
        assert (page.input_value(field("c")), page.is_visible("#refusal")) == (c, False)
    for keys in ("0/5", "0 5", "0,5,1", "1x", "-1"):
        type_over(page, "c", f"{keys}\n")
        assert (page.input_value(field("c")), page.is_visible("#refusal")) == ("2", True)


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_nothing_moves_under_the_pointer(visit, screen):
    page = visit(f"#methods={ALL}&nonsense", **screen)
    for choice in ("[value=soft]", "[name=replace][value=false]"):
        type_over(page, "c", "10")
        page.locator(choice).scroll_into_view_if_needed()
        box = page.locator(choice).bounding_box()
        (page.touchscreen.tap if screen else page.mouse.click)(box["x"] + 9, box["y"] + 9)
        expect(page.locator(choice)).to_be_checked()
        assert page.locator(choice).bounding_box() == pytest.approx(box, abs=1)
        assert (page.input_value(field("c")), page.is_visible("#refusal")) == ("1.96", True)


def test_one_arrow_key_undoes_the_other(visit):
    page = visit()
    for address, name, controls in (
        ("#c=3&b=2", "b", ("#b", "#mse", field("b"))),
        ("#b=9.99", "b", ("#b", "#mse")),
        ("#c=1.234", "c", ("#c", field("c"))),
        ("#bag_fraction=0.42", "bag_fraction", ("#bag_fraction",)),
    ):
        go(page, address)
        start = float(page.input_value(field(name)))
        for control in controls:
            page.press(control, "ArrowUp")
            assert float(page.input_value(field(name))) > start
            page.press(control, "ArrowDown")
            assert float(page.input_value(field(name))) == start


def test_the_sentences_name_only_what_is_shown(visit):
    page = visit("#methods=base")
    assert text(page, ".reading .verdict") == "Only base is shown."
    go(page, "#methods=base,dragging")
    assert "bagging" not in text(page, ".reading .verdict")
    go(page, "#methods=bagging,dragging-refit")
    assert "Here, dragging-refit is" in text(page, ".reading .verdict")
    assert "dragging is" not in text(page, ".reading .verdict")


def test_the_bootstrap_gets_its_size_back(visit):
    page = visit("#bag_fraction=1.5")
    size = field("bag_fraction")
    for replace, expected in (("false", "0.5"), ("true", "1.5"), ("false", "0.5")):
        page.check(f"[name=replace][value={replace}]")
        assert page.input_value(size) == expected
    page.fill(size, "0.3")
    page.check("[name=replace][value=true]")
    assert page.input_value(size) == "0.3"


@pytest.mark.parametrize("b", [2.33, 2.04, 2.4])
def test_the_tables_numbers_can_be_found(visit, cli, b):
    page = visit(f"#c=3&b={b}")
    mse = float(text(page, "#row-dragging td:last-child"))
    rows = numbers(page).query(f"method == 'dragging' and b == {b}")
    assert rows["mse"].tolist() == pytest.approx([mse], abs=5e-5)
    printed = cli(f"{text(page, '#command').removeprefix('dragsim ')} --engine exact --no-figure")
    assert re.search(rf"^ *{b}0* .* {rows['mse'].iloc[0]:.3f}$", printed.stdout, re.MULTILINE)
    assert_exact(page, cli)


def test_the_bags_own_threshold_is_drawn_and_named(visit):
    page = visit("#rho=0.3&test_se=own&pair=dragging")
    assert "DR-SSL: the rule, with the threshold 1.07" in text(page, ".key")
    assert "one bag, with the threshold 1.96" in text(page, ".key")
    line = page.locator("#why path[stroke-width='1']").get_attribute("d")
    x, y = np.array(line[1:].split(), float).reshape(-1, 2).T
    jump = np.interp(x[np.argmin(np.diff(y))], x[[0, -1]], [-3, 7.5])
    assert jump == pytest.approx(1.96, abs=0.04)
    go(page, "#pair=bagging")
    assert page.locator("#why path[stroke-width='1']").count() == 0


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_on_one_page(visit, paper):
    page = visit(
        f"#rho=0.3&c=4&rule=scad&bags=7&test_se=own&pair=dragging&methods={ALL}",
        color_scheme="dark",
    )
    margins = dict.fromkeys(("top", "bottom", "left", "right"), "0.5in")
    for landscape in (False, True):
        handout = page.pdf(format=paper, margin=margins, landscape=landscape)
        assert len(re.findall(rb"/Type /Page\b", handout)) == 1
    page.emulate_media(media="print")
    assert [page.is_visible(f"[value={one}] + span") for one in ("own", "plain")] == [True, False]
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def place_on(page, slider, share):
    """Bring a slider into view, and return where its thumb is at a share of its range."""
    script = """(slider, share) => {
        slider.scrollIntoView({ block: "center" });
        const { x, y, width, height } = slider.getBoundingClientRect();
        return [x + 9 + share * (width - 18), y + height / 2];
    }"""
    return np.array(page.locator(f"#{slider}").evaluate(script, share))


def touch(page, starts, *moves):
    """Put fingers down, move them to each offset from their starts, and lift them at rest."""
    session = page.context.new_cdp_session(page)
    for step, move in enumerate([0, *moves]):
        points = [{"x": x, "y": y} for x, y in np.add(starts, move).tolist()]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    # A finger that rested before it was lifted flings nothing.
    lift = {"type": "touchEnd", "touchPoints": [], "timestamp": time.time() + 0.2 * bool(moves)}
    session.send("Input.dispatchTouchEvent", lift)
    page.evaluate("new Promise(requestAnimationFrame)")


def test_a_stray_touch_moves_no_slider(visit):
    page = visit(**PHONE)
    page.evaluate("addEventListener('input', () => console.log('a slider moved'))")
    for name, shares, moves in (
        ("a tap on the track", [0.8], []),
        ("a tap on the thumb", [0.34], []),
        ("an arc from the track", [0.8], [(-20, -2), (-40, -30), (-50, -120)]),
        ("a scroll from the thumb", [0.34], [(2, -5), (6, -40), (20, -120)]),
        ("two fingers", [0.33, 0.7], [[(-k, 0), (k, 0)] for k in (20, 40)]),
    ):
        touch(page, [place_on(page, "c", share) for share in shares], *moves)
        assert (text(page, "#command"), page.input_value("#c")) == (FIGURE_1, "1.96"), name


def test_a_scroll_that_starts_sideways_gives_the_setting_back(visit):
    page = visit("#c=1.234", **PHONE)
    touch(page, [place_on(page, "c", 1.234 / 6)], (20, -1), (35, -10), (45, -60), (50, -120))
    assert page.input_value(field("c")) == "1.234"


def test_bags_between_two_stops_step_to_either(visit):
    page = visit()
    for key, bags in (("ArrowRight", "10"), ("ArrowLeft", "5")):
        go(page, f"#bags=7&c={bags[0]}")
        page.press("#bags", key)
        assert text(page, "#bag-count") == bags


def test_a_narrow_phone_keeps_labels_and_options_whole(visit):
    page = visit(**PHONE | {"viewport": {"width": 320, "height": 700}})
    page.click("text=The safe variant")
    expect(page.locator("#command")).to_contain_text("--method dragging-refit")
    edges = """cells => cells.map(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell.querySelector("label > span") ?? cell);
        const { left, right } = range.getBoundingClientRect();
        return [left, right];
    })"""
    assert (
        np.diff(np.ravel(page.eval_on_selector_all("#row-dragging-refit > *", edges))) > 0
    ).all()
    lines = page.eval_on_selector_all(
        "#command span", "all => all.map(s => s.getClientRects().length)"
    )
    assert set(lines) == {1}


def test_a_finger_slides_a_thumb_and_scrolls_from_a_slider(visit):
    page = visit(**PHONE)
    thumb, target = (place_on(page, "c", c / 6) for c in (1.96, 4))
    touch(page, [thumb + np.array([8, 0])], (20, 0), target - thumb)
    expect(page.locator(field("c"))).to_have_value("4")
    start, top = place_on(page, "c", 4 / 6), page.evaluate("scrollY")
    touch(page, [start], (0, -40), (3, -150))
    page.wait_for_function("top => scrollY > top + 50", arg=top)
    assert page.input_value(field("c")) == "4"


def test_a_phones_panels_have_ticks_and_can_be_pinched_and_panned(visit):
    page = visit("#c=4", **PHONE)
    assert page.locator("#mse text").all_text_contents()[1:6] == ["0", "2", "4", "6", "8"]
    y = page.locator("#variance").bounding_box()["y"] + 80
    touch(page, [(170, y), (220, y)], *[[(-k, 0), (k, 0)] for k in (15, 30, 45, 75)])
    page.wait_for_function("() => visualViewport.scale > 1.5", timeout=5000)
    page.evaluate("new Promise(requestAnimationFrame)")
    left = page.evaluate("visualViewport.offsetLeft")
    y -= page.evaluate("visualViewport.offsetTop")
    touch(page, [(100, y)], (-30, 0), (-60, 0))
    page.wait_for_function("left => visualViewport.offsetLeft > left + 10", arg=left, timeout=5000)
    assert text(page, "#at-b") == "at b = 2"


def test_forced_colours_show_the_tracks_and_the_choices(visit):
    page = visit(forced_colors="active")
    expect(page.locator("#c")).to_have_css("appearance", "auto")
    script = "one => getComputedStyle(one).backgroundColor"
    chosen, paper = (page.locator(one).evaluate(script) for one in ("[value=hard] + span", "body"))
    assert re.findall(r"\d+", chosen)[:3] != re.findall(r"\d+", paper)[:3]


@pytest.mark.parametrize(
    ("width", "height", "least"),
    [(427, 240, 180), (844, 390, 280), (390, 740, 160), (1920, 1080, 420)],
)
def test_each_screen_is_used_and_the_focus_is_never_hidden(visit, width, height, least):
    page = visit(viewport={"width": width, "height": height})
    assert page.locator("#mse").bounding_box()["height"] >= least
    assert page.evaluate("document.documentElement.scrollWidth") == width
    is_seen = """() => {
        const one = document.activeElement, box = one.getBoundingClientRect();
        const at = (y) => document.elementFromPoint(box.left + box.width / 2, y);
        const target = one.closest(".track") ?? one, edges = [box.top + 2, box.bottom - 2];
        return one.tagName !== "INPUT" || edges.every((y) => at(y) === target);
    }"""
    for key in ["Tab"] * 27 + ["Shift+Tab"] * 26:
        page.keyboard.press(key)
        assert page.evaluate(is_seen), page.evaluate("document.activeElement.outerHTML")
