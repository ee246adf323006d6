"""The report in Chromium, with no network."""

import io
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import glandwise
from studies import QUIET as SILENT
from studies import feature_table, image_cohort, run_table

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


# Each text of the figures, its size in pixels, and whether it lies within its figure.
LETTERS = """
const found = [];
for (const svg of document.querySelectorAll(".chart svg")) {
  const frame = svg.getBoundingClientRect();
  for (const text of svg.querySelectorAll("text")) {
    const box = text.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * svg.getScreenCTM().a;
    const inside = box.left >= frame.left - 1 && box.right <= frame.right + 1;
    found.push([text.textContent, size, inside]);
  }
}
return found;
"""


def below(browser, title):
    heading = browser.find_element(By.XPATH, f"//h3[text()='{title}']")
    part = heading.find_element(By.XPATH, "following-sibling::div")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", part)
    return part


def test_the_report_works_offline_and_keeps_text_as_text(here, browser):
    table = feature_table(sites="abc").rename(columns={"shifted": "<i>shifted</i>"})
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
    assert "<i>shifted</i>" in below(browser, "AUC against pi").get_attribute("textContent")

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

    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    letters = browser.execute_script(LETTERS)
    assert len(letters) > 100
    assert [text for text, size, inside in letters if size < 7.5 or not inside] == []

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    fetched = {r["request"]["url"] for r in requests if r["documentURL"] == report}
    assert {url for url in fetched if not url.startswith("data:")} == {report}


def test_features_can_be_searched_and_saved_and_a_picture_opens_only_when_asked(here, browser):
    image_cohort(2).assign(site="=1+1").to_csv("regions.csv", index=False)
    spec = {
        "cohort": {"manifest": "regions.csv"},
        "features": ["graph", "shape", "cga", "subgraph"],
    }
    glandwise.run(spec | {"segmenters": ["kmeans"]}, "out", **SILENT)
    browser.get(Path("out/report.html").absolute().as_uri())
    table = below(browser, "What each feature means").find_element(By.TAG_NAME, "table")
    described = pd.read_csv("out/feature_descriptions.csv")["feature"]

    def saved(table):
        text = browser.execute_script("return asText(arguments[0], ',')", table)
        return pd.read_csv(io.StringIO(text))

    assert list(saved(table)["feature"]) == list(described) and len(described) > 200
    table.find_element(By.XPATH, "../preceding-sibling::p[1]/input").send_keys("Subgraph.")
    assert list(saved(table)["feature"]) == list(described[described.str.startswith("subgraph.")])
    assert list(saved(browser.find_element(By.TAG_NAME, "table"))["site"]) == ["'=1+1"]

    picture = browser.find_element(By.TAG_NAME, "img")
    places = []
    for key in (Keys.SHIFT, Keys.ENTER, Keys.ESCAPE):
        picture.send_keys(key)
        places.append(picture.value_of_css_property("position"))
    assert places == ["static", "fixed", "static"]
