"""The report in Chromium, with no network."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from studies import feature_table, run_table

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="Chromium is not installed")
SITES = {"a": "<b>North</b>", "b": "=1+1", "c": "$x_1$ & </script>"}
QUIET = ("quic", "gpu", "background-networking", "component-update", "sync", "dev-shm-usage")


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    flags = ["headless", "no-first-run", "window-size=1200,900", f"user-data-dir={tmp_path / 'b'}"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND", *(f"disable-{name}" for name in QUIET)]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


def centre(element):
    box = element.rect
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def below(browser, title):
    heading = browser.find_element(By.XPATH, f"//h3[text()='{title}']")
    part = heading.find_element(By.XPATH, "following-sibling::div")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", part)
    return part


def test_the_report_works_offline_and_keeps_text_as_text(here, browser):
    table = feature_table(sites="abc").rename(columns={"signal": "<i>signal</i>"})
    classes = {"classes": ["benign", "cancer"]}
    run_table(
        table.assign(site=table["site"].map(SITES)),
        {"stability": {"reference": "benign"}},
        {"discriminability": classes},
        {"classification": classes},
        "confounding",
        out="out",
    )
    report = Path("out/report.html").absolute().as_uri()
    browser.get(report)
    wait = WebDriverWait(browser, 20)
    wait.until(lambda _: not browser.find_elements(By.CSS_SELECTOR, ".chart:not(:has(svg))"))

    plot = below(browser, "AUC against pi")
    dot = plot.find_element(By.CSS_SELECTOR, ".scatterlayer .point")
    offset = np.subtract(centre(dot), centre(plot)).round().tolist()
    ActionChains(browser).move_to_element_with_offset(plot, *offset).perform()
    hover = wait.until(lambda _: plot.find_element(By.CSS_SELECTOR, ".hovertext"))
    assert "<i>signal</i>" in hover.text
    drag = ActionChains(browser).move_by_offset(15, 15).click_and_hold()
    drag.move_by_offset(-15, -15).move_by_offset(-15, -15).release().perform()
    picked = browser.find_element(By.CSS_SELECTOR, ".picked")
    wait.until(lambda _: picked.text == "1 picked: <i>signal</i>")

    best = below(browser, "Best single features")
    for descending in (False, True):
        best.find_element(By.XPATH, ".//button[text()='auc']").click()
        aucs = [float(cell.text) for cell in best.find_elements(By.CSS_SELECTOR, "td:nth-child(3)")]
        assert aucs == sorted(aucs, reverse=descending)
        assert len(set(aucs)) > 5

    for title in ("Regions by site and label", "AUC on each held-out site", "Which sites disagree"):
        shown = below(browser, title).get_attribute("textContent")
        assert all(site in shown for site in SITES.values()), title
    assert not browser.find_elements(By.XPATH, "//b[text()='North'] | //i")

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    fetched = {r["request"]["url"] for r in requests if r["documentURL"] == report}
    assert {url for url in fetched if not url.startswith("data:")} == {report}
