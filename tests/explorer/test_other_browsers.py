"""A short set in Firefox and WebKit, which Playwright cannot drive as Debian builds them."""

import io
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import dragsim
from dragsim.traits import TRAITS

FIGURE_1 = "dragsim curves --rho 0.8 --c 1.96"


def programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        pytest.skip(f"{' and '.join(missing)} must be on the PATH")
    return map(shutil.which, names)


def firefox():
    browser, driver = programs("firefox-esr", "geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as session:
        yield session


def webkit():
    driver, screen = programs("WebKitWebDriver", "Xvfb")
    command = [screen, "-displayfd", "1", "-screen", "0", "1280x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            environment = os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(driver, env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as session:
                yield session
        finally:
            server.terminate()


@pytest.fixture(scope="module", params=[firefox, webkit], ids=lambda start: start.__name__)
def browser(request):
    yield from request.param()


@pytest.fixture
def visit(browser, cli):
    """Return a function that opens the page at an address. It returns one that finds an element."""
    cli("explore --no-open")
    browser.set_window_size(1280, 1000)

    def opened(address=""):
        browser.get("about:blank")
        browser.get(Path("dragsim-explore.html").resolve().as_uri() + address)
        WebDriverWait(browser, 20).until(lambda _: browser.find_element(By.ID, "command").text)
        return lambda selector: browser.find_element(By.CSS_SELECTOR, selector)

    return opened


def saved(browser, what):
    """Return the text that a button hands to the browser to save."""
    script = """let address;
        HTMLAnchorElement.prototype.click = function () { address = this.href; };
        document.getElementById(arguments[0]).click();
        return address;"""
    return unquote(browser.execute_script(script, f"save-{what}").partition(",")[2])


def test_the_numbers_and_sentences_are_the_exact_ones(browser, visit):
    find = visit(f"#rho=0.3&c=4&rule=scad&bags=7&test_se=own&methods={','.join(TRAITS)}")
    setting = {"rho": 0.3, "c": 4, "rule": "scad", "bags": 7, "test_se": "own"}
    for name, rows in pd.read_csv(io.StringIO(saved(browser, "numbers"))).groupby("method"):
        exact = dragsim.exact_curves(b=rows["b"].to_numpy(), methods=name, **setting)[name]
        np.testing.assert_allclose(rows["mse"], exact.mse, rtol=0, atol=1e-6)
    for start, end in dragsim.wins("bagging", "dragging", **setting):
        assert f"{start:.2f} < b < {end:.2f}" in " ".join(find("#duel").text.split())
    assert "no test" in saved(browser, "figure")


def test_typing_clicking_and_keys(browser, visit):
    find = visit()

    def type_over_rho(text):
        find("[name=rho][type=text]").send_keys(Keys.CONTROL, "a")
        find("[name=rho][type=text]").send_keys(text)

    type_over_rho("0,8")
    find("[name=rule][value=soft]").click()
    assert find("#command").text.startswith(f"{FIGURE_1} --rule soft")
    find("#c").send_keys(Keys.HOME)
    for replace in ("false", "true"):
        find(f"[name=replace][value={replace}]").click()
    assert find("#command").text == "dragsim curves --rho 0.8 --c 0 --rule soft"
    type_over_rho("10" + Keys.ENTER)
    assert find("#refusal").text == "Give a number from 0.01 to 1."
    WebDriverWait(browser, 20).until(lambda _: "rho=0.8&c=0&" in browser.current_url)


def test_the_panels_are_drawn_and_follow_the_pointer(browser, visit):
    visit()
    script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
    panel, curve = (browser.execute_script(script, one) for one in ("#mse", "#mse path"))
    assert 0.7 * panel["width"] < curve["width"] < panel["width"]
    pointer = ActionChains(browser)
    end = int(panel["x"] + panel["width"]) - 3, int(panel["y"]) + 100
    pointer.w3c_actions.pointer_action.move_to_location(*end).click()
    pointer.perform()
    WebDriverWait(browser, 20).until(lambda _: "&b=5&" in browser.current_url)
    track = browser.execute_script(script, "#c")
    mouse, y = pointer.w3c_actions.pointer_action, int(track["y"]) + 12
    mouse.move_to_location(int(track["right"]) - 30, y).pointer_down()
    mouse.move_to_location(int(track["x"]) - 30, y + 40).pointer_up()
    pointer.perform()
    WebDriverWait(browser, 20).until(lambda _: "&c=0&" in browser.current_url)
    assert browser.switch_to.active_element.get_attribute("id") == "c"
