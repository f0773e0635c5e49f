"""The HTML report, as Chromium shows and prints it."""

import pytest

from browser import chromium
from documents import (HOSTILE, bare_point, document, encode, full_run, hostile, latency, save,
                       stream, sweep)
from support import run, wait_until, wirebench, wirebench_json
from topics import crowd, fanout, node, robot, topic

# For each canvas: how many marks lie in its plot with ink under them, and how many do not.
DRAWN = """[...document.querySelectorAll("canvas")].map(canvas => {
  const chart = Chart.getChart(canvas);
  const scale = chart.currentDevicePixelRatio;
  const pixels = chart.ctx.getImageData(0, 0, canvas.width, canvas.height).data;
  const marks = chart.data.datasets.flatMap((dataset, at) =>
    dataset.isFloor ? [] : chart.getDatasetMeta(at).data)
    .filter(mark => !mark.skip && mark.options.radius);
  const inked = marks.filter(mark => chart.isPointInArea(mark) &&
    pixels[4 * (Math.floor(mark.y * scale) * canvas.width + Math.floor(mark.x * scale)) + 3] > 0);
  return [inked.length, marks.length - inked.length];
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def opened(*words, width=1366, **documents):
        page = tmp_path / "page.html"
        wirebench("report", *save(tmp_path, **documents), *words, "--out", page)
        browser.open(page, width)
        assert browser.complaints() == []
        assert [url for url in browser.requests() if not url.startswith("data:")] == [page.as_uri()]
        return page
    return opened


def assert_every_chart_is_drawn(browser):
    drawn = browser.evaluate(DRAWN)
    assert drawn and all(inked > 0 and missing == 0 for inked, missing in drawn), drawn
    assert browser.complaints() == []


def lines(browser, section, index=0):
    return browser.evaluate(f"""Object.fromEntries(Chart.getChart(
        document.querySelectorAll("#{section} canvas")[{index}]).data.datasets
        .filter(each => !each.isFloor).map(each => [each.label, each.data]))""")


def test_a_full_report_draws_every_chart_offline(browser, show):
    page = show(old=full_run(), new=full_run(1.5), load=sweep("udp", "tcp"))
    charts = browser.evaluate("""Object.fromEntries([...document.querySelectorAll("section")]
        .map(section => [section.id, section.querySelectorAll("canvas").length]))""")
    assert charts == {"summary": 0, "sizes": 6, "percentiles": 2, "load": 4, "rounds": 4,
                      "changes": 1, "ranking": 0, "resources": 2, "coverage": 0, "points": 0,
                      "provenance": 0}
    assert_every_chart_is_drawn(browser)
    assert page.stat().st_size < 3 << 20


def test_a_real_run_draws_every_chart(browser, show):
    show(real=wirebench_json("run", "--quick", "--transport", "shm,uds_fs", "--size", "32,64k",
                             "--wait", "block"))
    assert_every_chart_is_drawn(browser)
    assert set(lines(browser, "percentiles")) == {"shm", "uds_fs"}


def test_the_answer_is_on_the_first_screen_of_a_laptop(browser, show):
    show(result=full_run())
    assert browser.texts(".answer p")[1:3] == [
        "shm is the fastest at every size.",
        "At 32 B, shm takes 303 ns. Next is uds_fs with 515 ns: 70% slower, beyond the noise."]
    assert browser.evaluate(
        "document.querySelector('#summary').getBoundingClientRect().bottom") < 768


@pytest.mark.parametrize("width", [400, 1024])
def test_the_page_fits_a_narrow_window(browser, show, width):
    browser.open(show(result=full_run()), width=width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_charts_carry_figures_intervals_and_floors(browser, show):
    show(result=document(latency("udp", 128, 5000), latency("tcp", 128, 8000),
                         stream("udp", 128, 1e6), stream("udp", 1024, 1e6)))
    assert lines(browser, "sizes")["udp"] == [
        {"x": 5000, "y": 0, "low": 4950, "high": 5050, "floor": 4000, "note": ""}]
    assert lines(browser, "sizes", 1)["udp"][0] == {
        "x": 128, "y": 128e6, "low": 126.72e6, "high": 129.28e6, "floor": 256e6}
    assert_every_chart_is_drawn(browser)


def test_percentiles_are_per_operation_and_marked_where_samples_are_few(browser, show):
    counts = {1000: 9000, 1600: 990, 2000: 10}
    show(result=document(latency("shm", 32, 125, timed_batch=8, histogram=encode(counts))))
    curve = {round(point["x"], 2): point
             for point in lines(browser, "percentiles")["shm, averages of 8"]}
    assert [(curve[nines]["y"], "weak" in curve[nines]) for nines in (0.3, 2, 5)] == [
        (125, False), (200, False), (250, True)]


def test_every_button_draws_its_view(browser, show):
    show(result=document(*(point(name, size, 1000 + size) for point in (latency, stream)
                           for name in ("udp", "tcp") for size in (32, 1024))))
    assert browser.texts(".views button")[:4] == ["bytes", "messages", "32 B", "1 KiB"]
    browser.evaluate("document.querySelectorAll('.views button').forEach(button => button.click())")
    assert lines(browser, "sizes", 2)["udp"][0]["y"] == 1032
    assert lines(browser, "percentiles")["udp"][2]["y"] == 2024
    assert_every_chart_is_drawn(browser)


def test_the_legend_singles_out_a_line_and_hides_it_with_its_floor(browser, show):
    show(result=document(*(latency(name, size, ns) for name, ns in (("udp", 1000), ("tcp", 2000))
                           for size in (32, 128))))
    chart = "Chart.getChart(document.querySelector('canvas'))"
    place = browser.evaluate(f"""(chart => {{
        chart.canvas.scrollIntoView({{block: "center"}});
        const box = document.querySelectorAll(".legend label")[1].getBoundingClientRect();
        return {{x: box.right - 12, y: box.top + 5}};
    }})({chart})""")

    def has(each, expected):
        return lambda: browser.evaluate(
            f"{chart}.data.datasets.map((dataset, at) => {each})") == expected

    browser.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
    wait_until(has("dataset.borderColor === dataset.colour", [False, False, True, True]), "fading")
    for step in ("mousePressed", "mouseReleased"):
        browser.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)
    wait_until(has("dataset.label", ["udp", "udp"]), "hiding")
    browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=place["x"], y=place["y"] - 200)
    tooltip = wait_until(lambda: browser.evaluate(f"{chart}.tooltip.body?.[0]?.lines"), "a tooltip")
    assert tooltip == ["udp: 1 µs", "interval 990 ns to 1.01 µs", "floor 800 ns"]
    assert browser.complaints() == []


def test_a_log_draws_a_curve_in_its_unit(browser, show, tmp_path):
    (tmp_path / "app.hlog").write_text(f"0,1,0,{encode({5: 900, 70: 100})}\n")
    show(tmp_path / "app.hlog", "--log-unit", "us")
    assert {point["y"] for point in lines(browser, "percentiles")["app.hlog"]} == {5000, 70000}
    assert_every_chart_is_drawn(browser)


def test_an_invalid_point_breaks_its_line_and_shows_no_figure(browser, show):
    show(result=document(latency("udp", 32, 1000), latency("udp", 1024, 2000),
                         latency("udp", 128, 7, status="invalid", reason="3 lost"),
                         bare_point("udp", "rtt", 65536, "skipped", reason="too large")))
    assert [point["y"] for point in lines(browser, "sizes")["udp"]] == [1000, None, 2000]
    assert browser.texts("#sizes td")[2::2] == ["invalid", "skipped"]
    assert "1 of 4 points is invalid" in browser.texts("#summary .warning")[-1]


def test_lines_and_verdicts_differ_in_more_than_colour(browser, show):
    show(old=document(*(latency(name, 32, 1000) for name in "abc")),
         new=document(latency("a", 32, 2000, floor_ratio=2.5), latency("b", 32, 1000),
                      latency("c", 32, 500, floor_ratio=0.625)))
    for section in ("sizes", "changes"):
        shapes = browser.evaluate(f"""Chart.getChart(document.querySelector("#{section} canvas"))
            .data.datasets.filter(each => !each.isFloor)
            .map(each => each.pointStyle + each.rotation)""")
        assert len(set(shapes)) == 3
    assert browser.texts("#changes [data-mark]")[:3] == ["regressed", "pass", "improved"]


def test_print_has_every_chart_and_the_folded_tables(browser, show, tmp_path):
    show(result=document(latency("udp", 32, 1000), latency("udp", 128, 2000)), load=sweep("udp"))
    (tmp_path / "page.pdf").write_bytes(browser.pdf())
    paper = run("pdftotext", "-layout", tmp_path / "page.pdf", "-").stdout
    axes = ("Payload", "Percentile", "Requested rate", "A round’s time over")
    assert [paper.count(title) for title in axes] == [3, 1, 2, 2]
    assert "990 ns – 1.01 µs" in paper
    assert_every_chart_is_drawn(browser)


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_text(browser, show, text):
    elements = "[...document.querySelectorAll('*')].map(element => element.tagName)"
    show(result=hostile("plain"))
    harmless = browser.evaluate(elements)
    show(result=hostile(text))
    assert browser.evaluate(elements) == harmless
    assert browser.texts("h1") == ["wirebench on " + text.replace("\r", " ")]
    assert f"{text} ({text})" in lines(browser, "percentiles")
    assert_every_chart_is_drawn(browser)


def test_absurd_figures_do_not_break_the_page(browser, show):
    show(result=document(latency("a", 32, 1000, p50_low_ns=1e-300, p50_high_ns=1e300),
                         latency("b", 32, 1000, floor_ratio=1e-200, floor_p50_ns=-4),
                         {"id": "bare", "status": "ok", "p50_ns": 5}))
    assert browser.evaluate("Object.keys(Chart.instances).length") == len(browser.texts("canvas"))


def edges(browser):
    return browser.evaluate("""Object.fromEntries([...document.querySelectorAll(".edge")]
        .map(edge => [edge.textContent.split(":")[0], Number(edge.dataset.grade)]))""")


def press(browser, key):
    for kind in ("keyDown", "keyUp"):
        browser.call("Input.dispatchKeyEvent", type=kind, key=key, code=key,
                     windowsVirtualKeyCode={"Tab": 9, "ArrowRight": 39}[key])
    return browser.evaluate("document.activeElement.getAttribute('aria-label')")


def test_a_scenarios_edges_are_graded_by_missed_deadlines(browser, show):
    show(result=robot())
    assert set(edges(browser).values()) == {0}
    browser.evaluate("document.querySelectorAll('.graph button')[1].click()")
    assert edges(browser) == {"camera, driver → planner": 1, "camera, driver → recorder": 3,
                              "control, planner → motor": 0}
    assert browser.texts(".details div")[0] == (
        "camera, driver → recorder: missed 2,100 (30%), lost 1,400 (20%), p99 1.80 ms")
    browser.evaluate("document.querySelector('.graph input').click()")
    assert len(edges(browser)) == 2
    assert_every_chart_is_drawn(browser)
    assert "tcp, 10% lost, 15.2% missed" in lines(browser, "percentiles")


def test_the_keyboard_walks_the_graph(browser, show):
    show(result=document(topic("udp", "t", "a", {"b": (0, 0)}),
                         topic("udp", "u", "b", {"c": (0, 0)})))
    browser.call("Emulation.setFocusEmulationEnabled", enabled=True)
    browser.evaluate("document.querySelector('.graph input').focus()")
    assert [press(browser, key) for key in ("Tab", "ArrowRight", "ArrowRight")] == ["a", "b", "c"]
    assert browser.texts(".details div") == ["u, b → c: missed 0, lost 0, p99 100 µs"]
    assert press(browser, "Tab") is None


@pytest.mark.parametrize("nodes, topics, width", [(20, 23, 1366), (200, 40, 400)])
def test_a_large_graph_keeps_its_nodes_apart_and_readable(browser, show, nodes, topics, width):
    browser.open(show(result=crowd(nodes, topics)), width=width)
    boxes = browser.evaluate("""[...document.querySelectorAll(".node rect")]
        .map(rect => rect.getBoundingClientRect().toJSON())""")
    assert len(boxes) == nodes and min(box["height"] for box in boxes) >= 17
    assert not [(a, b) for at, a in enumerate(boxes) for b in boxes[:at]
                if a["left"] < b["right"] and b["left"] < a["right"]
                and a["top"] < b["bottom"] and b["top"] < a["bottom"]]
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_names_in_a_graph_stay_text(browser, show):
    show(result=document(*(
        topic("udp", text, [text, "other"], {text: (1, 0), HOSTILE[at - 1]: (0, 0)})
        for at, text in enumerate(HOSTILE)), nodes=[node("udp", text) for text in HOSTILE]))
    assert set(browser.texts(".node title")) == {*HOSTILE, "other"}
    assert browser.evaluate("document.querySelectorAll('main img, main a').length") == 0


def test_fanout_is_drawn_against_subscribers_although_the_wait_changes(browser, show):
    show(result=document(fanout("shm", 1, 1000, wait="spin"), fanout("shm", 4, 3000, (400, 0)),
                         fanout("udp", 1, 1000, (1000, 0)), fanout("udp", 4, 9000)))
    assert lines(browser, "fanout")["shm"] == [
        {"x": 1, "y": 1000, "note": "0% lost, 0% missed"},
        {"x": 4, "y": 3000, "note": "10% lost, 10% missed", "weak": True}]
    assert lines(browser, "fanout")["udp"][0]["status"] == "nothing arrived"
    assert [point["y"] for point in lines(browser, "fanout", 1)["udp"]] == [100, 0]
    assert_every_chart_is_drawn(browser)


def over(link, point, **fields):
    return {**point, "id": f"{point['id']}/link={link}",
            "settings": {**point["settings"], "link": link}, **fields}


def places(browser, index):
    return {name: [(point["x"], point["y"]) for point in points]
            for name, points in lines(browser, "links", index).items()}


def test_several_links_give_each_transport_a_line_against_loss(browser, show):
    show(result=document(*(
        over(f"delay=5ms,loss={loss}%", topic(name, "camera", "a", {"b": (loss * lost, 0)},
                                              ns=5e6 + loss * slower))
        for name, lost, slower in (("udp", 10, 0), ("tcp", 0, 1e6)) for loss in (5, 0, 1))))
    assert places(browser, 0) == {"udp": [(0, 5e6), (1, 5e6), (5, 5e6)],
                                  "tcp": [(0, 5e6), (1, 6e6), (5, 10e6)]}
    assert places(browser, 2)["udp"] == [(0, 100), (1, 99), (5, 95)]
    assert_every_chart_is_drawn(browser)


def test_a_grid_of_links_takes_the_figure_with_most_values_as_its_axis(browser, show):
    lossy = {"status": "invalid", "reason": "some were lost", "received": 11000, "lost": 11000}
    show(result=document(*(
        over(f"delay={ms}ms,loss={loss}%", latency("udp", 128, 2e6 * ms),
             **(lossy if (ms, loss) == (9, 2) else {}))
        for ms in (1, 4, 9) for loss in (0, 2))))
    assert places(browser, 0) == {"udp (loss 0)": [(1e6, 2e6), (4e6, 8e6), (9e6, 18e6)],
                                  "udp (loss 2%)": [(1e6, 2e6), (4e6, 8e6), (9e6, None)]}
    assert places(browser, 2)["udp (loss 2%)"][-1] == (9e6, 50)
    assert len(browser.texts(".answer")) == 6
    assert_every_chart_is_drawn(browser)
