"""The reports in headless Chromium."""

import json

import pytest
from selenium.webdriver import Keys

from distvote.figures import Chart
from distvote.reports.page import Page, Panel, Section, Table, render
from tests.report.pages import FORMULA, MARKUP, NAMES, ODD_NAMES

pytestmark = pytest.mark.xdist_group("reports")


def visit(browser, path, width=1200):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(path.as_uri())


def faults(browser, path):
    """Console messages, and requests for anything but the page and what it embeds."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
    assert path.as_uri() in urls
    others = [url for url in urls if url != path.as_uri() and not url.startswith("data:")]
    return [entry["message"] for entry in browser.get_log("browser")] + others


def table(browser, title):
    return browser.find_element("xpath", f"//div[h3='{title}']")


def sort(block, heading):
    block.find_element("xpath", f".//button[.='{heading}']").click()


def shown(block, column=0):
    rows = "[...arguments[0].querySelectorAll('tbody tr')].filter(row => row.offsetHeight)"
    return block.parent.execute_script(
        f"return {rows}.map(r => r.cells[{column}].innerText)", block
    )


@pytest.mark.parametrize("name", NAMES + ODD_NAMES)
def test_a_report_fits_a_phone_with_no_error_or_request(browser, pages, name):
    visit(browser, pages[name], width=360)
    root = "document.documentElement"
    assert browser.execute_script(f"return {root}.scrollWidth <= {root}.clientWidth")
    assert browser.find_element("css selector", "figure svg").size["width"] > 280
    assert not browser.find_elements("tag name", "img")
    assert faults(browser, pages[name]) == []


def test_a_reports_table_sorts_and_filters(browser, pages):
    visit(browser, pages["odd vote-by-race"])
    block = table(browser, "By district")
    districts = shown(block)
    assert {MARKUP, FORMULA} < set(districts)

    sort(block, FORMULA)
    rising = [float(text.partition("%")[0]) for text in shown(block, 2)]
    assert rising == sorted(rising)
    assert shown(block) != districts
    sort(block, FORMULA)
    assert [float(text.partition("%")[0]) for text in shown(block, 2)] == rising[::-1]

    box = block.find_element("tag name", "input")
    box.send_keys("onerror")
    assert shown(block) == [MARKUP]
    assert block.find_element("tag name", "output").text == "1 of 14 rows"
    box.send_keys(Keys.BACKSPACE * 7)
    assert sorted(shown(block)) == sorted(districts)
    assert faults(browser, pages["odd vote-by-race"]) == []


def test_cells_sort_by_meaning_with_blanks_last(browser, tmp_path):
    numbers = ["−12 (−20 to 3)", "−2", "<1%", "1%", "9%", "99%", ">99%", "1,200", ""]
    labels = [f"MI-{number}" for number in (100, 99, 2, 10, 11, 1, 9, 101, 3)]
    section = Section("", tables=[Table("T", {"Place": labels[::-1]}, {"N": numbers[::-1]})])
    (path := tmp_path / "page.html").write_text(render(Page("", "", [], [section])), "utf-8")
    visit(browser, path)
    block = table(browser, "T")
    sort(block, "N")
    assert shown(block, 1) == numbers
    sort(block, "N")
    assert shown(block, 1) == [*numbers[-2::-1], ""]
    sort(block, "Place")
    assert shown(block) == sorted(labels, key=lambda label: int(label[3:]))


def test_the_policy_stops_markup_that_escaped(browser, tmp_path, monkeypatch):
    """Which also shows that `faults` can find one."""
    monkeypatch.setattr(Chart, "svg", lambda _: "<img src=x onerror=\"document.title='ran'\">")
    page = Page("Safe", "", [], [Section("", panels=[Panel(Chart(""))])])
    (path := tmp_path / "page.html").write_text(render(page), "utf-8")
    visit(browser, path)
    assert browser.title == "Safe"
    assert any("Content Security Policy" in fault for fault in faults(browser, path))
