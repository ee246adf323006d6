"""The report in Chromium, with no network."""

import base64
import io
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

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
    assert "<i>shifted</i>" in below(browser, "AUC against PI").get_attribute("textContent")

    best = below(browser, "Best single features")
    for descending in (False, True):
        best.find_element(By.XPATH, ".//button[text()='AUC']").click()
        aucs = [float(cell.text) for cell in best.find_elements(By.CSS_SELECTOR, "td:nth-child(3)")]
        assert aucs == sorted(aucs, reverse=descending)
        assert len(set(aucs)) > 5

    for title in ("Regions by site and label", "Results by held-out site", "Which sites disagree"):
        shown = below(browser, title).get_attribute("textContent")
        assert all(site in shown for site in SITES.values()), title
    assert not browser.find_elements(By.XPATH, "//b[text()='North'] | //i")

    folder = Path("saved").absolute()
    shutil.rmtree("out/figures")  # as if the page had been mailed alone
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
    )
    for button in below(browser, "ROC curves").find_elements(By.XPATH, "../p/button"):
        button.click()
    WebDriverWait(browser, 20, 0.1).until(
        lambda _: {file.suffix for file in folder.glob("*")} == {".svg", ".pdf", ".png"}
    )
    assert "AUC 0." in next(folder.glob("*.svg")).read_text("utf-8")
    assert next(folder.glob("*.pdf")).read_bytes().startswith(b"%PDF")
    assert Image.open(io.BytesIO(next(folder.glob("*.png")).read_bytes())).width == 1650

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
    assert {url for url in fetched if not url.startswith(("data:", "blob:"))} == {report}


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
    printed = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    pages = [page.extract_text() for page in PdfReader(io.BytesIO(printed)).pages]
    continued = [text for text in pages if text.count("shape.") > 3]
    assert len(continued) > 2 and all("meaning" in text for text in continued)
    table.find_element(By.XPATH, "../preceding-sibling::p[1]/input").send_keys("Subgraph.")
    assert list(saved(table)["feature"]) == list(described[described.str.startswith("subgraph.")])
    assert list(saved(browser.find_element(By.TAG_NAME, "table"))["site"]) == ["'=1+1"]

    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    spilling = (
        "return [...document.querySelectorAll('td')].some(c => c.scrollWidth > c.clientWidth)"
    )
    assert not browser.execute_script(spilling)
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    gallery = below(browser, "A random sample")
    picture, viewer = (browser.find_element(By.CSS_SELECTOR, s) for s in (".picture", "dialog"))
    lumens = picture.find_element(By.CSS_SELECTOR, "[data-layer=lumens]")
    for display in ("none", "inline"):
        gallery.find_element(By.XPATH, ".//label[text()='lumens']").click()
        assert lumens.value_of_css_property("display") == display
    bar = picture.find_element(By.CLASS_NAME, "bar")
    assert bar.text == "50 µm"
    assert bar.rect["width"] / picture.rect["width"] == pytest.approx(50 / 256, abs=0.01)

    picture.send_keys(Keys.SHIFT)
    assert not viewer.is_displayed()
    picture.send_keys(Keys.ENTER)
    svg, bar, widths = *(viewer.find_element(By.CSS_SELECTOR, s) for s in ("svg", ".bar")), []
    for _ in range(3):
        widths.append(svg.rect["width"])
        length = float(bar.text.removesuffix(" µm"))
        assert bar.rect["width"] / widths[-1] == pytest.approx(length / 256, rel=0.02)
        viewer.find_element(By.XPATH, ".//button[text()='+']").click()
    assert widths[2] > 2.5 * widths[0]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert not viewer.is_displayed()
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    viewer.send_keys(Keys.ESCAPE)
    assert not viewer.is_displayed()
    assert browser.get_log("browser") == []
