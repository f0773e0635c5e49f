"""The first screen, the drawings over time, and sharing a view, as Chromium shows them."""

import base64
import csv
import io
import struct
import urllib.parse

import pytest

from documents import HOSTILE, document, full_run, latency, stream, sweep
from report_cases import history, huge, timed, two_hosts, with_plugins
from support import run, wait_until
from test_report_html import assert_every_chart_is_drawn, browser, lines, show  # noqa: F401
from topics import robot

PHONE = {"width": 390, "height": 750}


def box(page, selector):
    return page.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")


def click(page, selector, text=""):
    page.evaluate(f"""[...document.querySelectorAll('{selector}')]
        .find(each => each.textContent.includes('{text}')).click()""")


def saved(page, chart, tool):
    """The name and the content of the file that the tool downloads."""
    page.evaluate("HTMLAnchorElement.prototype.click = function () { window.link = this; }")
    click(page, f"#{chart} button", tool)
    name, address = page.evaluate("[link.download, link.href]")
    kind, _, content = address.partition(",")
    return name, base64.b64decode(content) if "base64" in kind else urllib.parse.unquote(content)


def two_sizes(*names):
    return document(*(point(name, size, 1000 * (at + 1) + size) for point in (latency, stream)
                      for at, name in enumerate(names) for size in (32, 1024)))


def test_a_sweeps_answer_is_on_the_first_screen_of_a_phone(browser, show):  # noqa: F811
    browser.open(show(result=full_run(), load=sweep("udp")), **PHONE)
    assert browser.texts(".answer p")[1].startswith("udp holds p99 under 50.0 µs at 50.0 k/s")
    answer = box(browser, ".answer")
    assert answer["bottom"] < PHONE["height"] and answer["right"] <= PHONE["width"]
    assert browser.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_summary_prints_as_one_page_however_much_there_is_to_say(
        browser, show, tmp_path):  # noqa: F811
    show("--title", "Which one?", **history(6, 3), near=document(*with_plugins(), timed("shm")),
         far=two_hosts(*with_plugins(), interrupted=True), load=sweep("udp", "tcp"), robot=robot())
    answers = browser.texts("#summary h3")
    (tmp_path / "page.pdf").write_bytes(base64.b64decode(browser.call(
        "Page.printToPDF", paperWidth=8.5, paperHeight=11, pageRanges="1-2")["data"]))
    first, second, _ = run("pdftotext", tmp_path / "page.pdf", "-").stdout.split("\f")
    assert len(answers) == 6 and first.startswith("Which one?") and "was interrupted" in first
    assert second.startswith("More answers")


def test_a_history_is_drawn_with_its_step_and_its_commits(browser, show):  # noqa: F811
    show(**history(30, 17))
    points = lines(browser, "history")["udp_rtt/128B"]
    assert [point["y"] > 6000 for point in points] == [False] * 17 + [True] * 13
    assert '"label":"30% slower at c000011"' in browser.texts("#history script")[0]
    rows = list(csv.reader(io.StringIO(saved(browser, "history-1", "CSV")[1])))
    assert rows[18][1] == "2031-01-18T03:00:00Z run17.json c000011 branch=main, commit=c000011"
    assert_every_chart_is_drawn(browser)


def test_any_of_many_series_can_be_picked(browser, show):  # noqa: F811
    page = show(**history(8, 4, "abcdefgh"))
    assert browser.texts("#history .chart h3") == ["a_rtt/128B", "Any series"]
    browser.open(page, fragment="#history-2.view=g_rtt%2F128B")
    assert list(lines(browser, "history", 1)) == ["g_rtt/128B"]


def test_a_heat_map_keeps_every_sample_and_marks_the_spikes(browser, show):  # noqa: F811
    point = timed("udp", 4096)
    show(result=document(point))
    drawn = lines(browser, "timeline")
    assert [(each["x"], each["y"]) for each in drawn["spike: preempted"]] == [(5e8, 4e6)]
    rows = csv.DictReader(io.StringIO(saved(browser, "timeline-1", "CSV")[1]))
    cells = [row for row in rows if row["line"] == "heat map"]
    assert len({cell["x_ns"] for cell in cells}) <= 300
    assert sum(int(cell["samples"]) for cell in cells) == sum(
        sum(interval["bins"]) for interval in point["timeline"])
    full, sparse, empty = browser.evaluate("""(({ctx, scales, currentDevicePixelRatio: ratio}) =>
        [4500, 9000, 50000].map(ns => [...ctx.getImageData(ratio * scales.x.getPixelForValue(22e9),
            ratio * scales.y.getPixelForValue(ns), 1, 1).data])
        )(Chart.getChart(document.querySelector("#timeline canvas")))""")
    assert full[0] < sparse[0] and [full[3], sparse[3], empty[3]] == [255, 255, 0]


def test_a_link_shows_the_same_lines_view_and_scale(browser, show):  # noqa: F811
    page = show(result=two_sizes("udp", "a&b=c"))
    click(browser, "#sizes-3 button", "messages")
    click(browser, "#sizes-3 label", "a&b")
    click(browser, "#sizes-3 button", "Linear")
    click(browser, "nav a", "Every point")
    browser.open(page, fragment=browser.evaluate("location.hash"))
    assert {name: points[0]["y"] for name, points in lines(browser, "sizes", 2).items()} == {
        "udp": 1032}
    assert browser.evaluate(
        "Chart.getChart(document.querySelector('#sizes-3 canvas')).scales.y.type") == "linear"
    assert len(lines(browser, "sizes")) == 2 and box(browser, "#points")["top"] < 400
    browser.evaluate("location.hash = '#sizes-3.view=nonsense&at=nowhere'")
    wait_until(lambda: len(lines(browser, "sizes", 2)) == 2, "the first view")
    assert browser.complaints() == []


def test_a_chart_saves_what_it_shows_as_a_picture_and_as_csv(browser, show):  # noqa: F811
    show(result=two_sizes("udp", HOSTILE[6], "tcp"))
    click(browser, "#sizes-1 label", "tcp")
    name, text = saved(browser, "sizes-1", "CSV")
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    assert name == "round-trip-median.csv" and len(rows) == 5
    assert rows[0][:3] == ["line", "x_bytes", "y_ns"] and rows[1][:3] == ["udp", "32", "1032"]
    assert rows[3][0] == "'" + HOSTILE[6]
    name, picture = saved(browser, "sizes-1", "PNG")
    assert name == "round-trip-median.png" and picture[1:4] == b"PNG" and len(picture) > 20000
    assert struct.unpack(">I", picture[16:20])[0] >= 900
    assert browser.complaints() == []


@pytest.mark.parametrize("width", [1366, 390])
def test_a_very_large_report_fits_and_its_headers_stay_in_view(browser, show, width):  # noqa: F811
    show(result=huge(), width=width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    wait_until(lambda: browser.texts(".fits"), "the tables that fit")
    browser.evaluate("""document.querySelector("#sizes tbody tr:nth-child(60)")
        .scrollIntoView({block: "center"});
        scrollBy(0, 200);
        new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))""")
    assert box(browser, "#sizes tbody tr")["bottom"] < 0
    assert box(browser, "nav")["bottom"] - 1 <= box(browser, "#sizes th")["top"] < 400
    browser.evaluate("document.querySelector('#rounds .chart').scrollIntoView()")
    wait_until(lambda: browser.texts("#rounds .tools"), "a chart that came into view")
    assert browser.complaints() == []


def test_whiskers_fit_a_linear_axis(browser, show):  # noqa: F811
    show(result=document(*(latency("udp", size, 990, spread=0.3) for size in (32, 64))))
    click(browser, "#sizes-1 button", "Linear")
    assert browser.evaluate(
        "Chart.getChart(document.querySelector('#sizes-1 canvas')).scales.y.max") >= 990 * 1.3
