// Puts each chart on the page, with its views, its legend and its tools.

const MOST_BUTTONS = 12;
// Charts are drawn at once up to this much data, and the others as they come into view.
const BYTES_AT_ONCE = 1000000;
const BYTES_OF_A_BARE_CHART = 10000;

const hasLegend = spec =>
  spec.inRows ? spec.all.some(line => line.name in NAMED_STYLES) : spec.all.length > 1;

function heightFor(spec) {
  return spec.y.unit === "row" ? 70 + 22 * spec.labels.length : spec.x.unit === "run" ? 270 : 340;
}

function viewsOf(block, views) {
  const pick = label => choose(block, "view", [label]);
  if (views.length > MOST_BUTTONS || views.some(view => view.label.length > 24)) {
    const list = element("select", {ariaLabel: "View", onchange: () => pick(list.value)},
                         ...views.map(view => new Option(view.label, view.label)));
    return {controls: [list], mark: index => { list.selectedIndex = index; }};
  }
  const controls = views.filter(view => view.label !== "").map(view =>
    element("button", {textContent: view.label, onclick: () => pick(view.label)}));
  return {controls, mark: index => controls.forEach((button, at) => {
    button.ariaPressed = at === index;
  })};
}

function swatchOf(line) {
  const {colour, shape: [pointStyle, rotation]} = styleOf(line);
  const canvas = element("canvas", {width: 28, height: 28});
  const context = Object.assign(canvas.getContext("2d"),
                                {fillStyle: colour, strokeStyle: colour, lineWidth: 3});
  Chart.helpers.drawPoint(context, {pointStyle, rotation, radius: 10, borderWidth: 1}, 14, 14);
  return element("img", {src: canvas.toDataURL(), alt: ""});
}

function legendOf(block, spec, canvas) {
  return spec.all.map(line => {
    const box = element("input", {type: "checkbox", value: line.name, onchange() {
      const others = chosen(block, "hide").filter(name => name !== line.name);
      choose(block, "hide", box.checked ? others : [...others, line.name]);
    }});
    return element("label", {
      title: "Click to hide or show this line",
      onmouseenter: () => single(Chart.getChart(canvas), box.checked ? line.name : undefined),
      onmouseleave: () => single(Chart.getChart(canvas)),
    }, box, swatchOf(line), line.name);
  });
}

function setUp(block, chart) {
  const plot = block.querySelector(".plot");
  const canvas = plot.querySelector("canvas");
  const views = viewsOf(block, chart.views);
  const legend = element("div", {className: "legend"});
  const key = element("p", {className: "note"});
  const tool = (textContent, title, onclick) => element("button", {textContent, title, onclick});
  let spec;
  let shown;
  const scale = tool("Linear", "Use a linear scale in place of the logarithmic one", () =>
    choose(block, "scale", chosen(block, "scale").length > 0 ? [] : ["linear"]));
  const tools = element(
    "div", {className: "tools"}, scale,
    tool("Link", "Put this view in the address bar",
         () => { location.hash = addressAt(block.id); }),
    tool("PNG", "Save as a picture", () => savePicture(block, spec)),
    tool("CSV", "Save the figures", () => saveCsv(block, spec)));
  function show() {
    const index = chosenView(block, chart.views);
    const hidden = chosen(block, "hide");
    const linear = chosen(block, "scale").length > 0;
    spec = specOf(chart, chart.views[index], {hidden, linear});
    if (index !== shown) {
      legend.replaceChildren(...hasLegend(spec) ? legendOf(block, spec, canvas) : []);
      shown = index;
    }
    legend.querySelectorAll("input").forEach(box => { box.checked = !hidden.includes(box.value); });
    views.mark(index);
    Object.assign(scale, {ariaPressed: linear, hidden: !spec.mayBeLinear});
    key.textContent = keyFor(spec);
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, configFor(spec));
  }
  plot.before(element("div", {className: "controls"},
                      element("div", {className: "views"}, ...views.controls), tools));
  plot.after(legend, key);
  follow(block, show);
  show();
}

function setUpCharts() {
  const waiting = new Map();
  function draw(block) {
    watcher.unobserve(block);
    setUp(block, waiting.get(block));
    waiting.delete(block);
  }
  const watcher = new IntersectionObserver(entries => entries
    .filter(entry => entry.isIntersecting && waiting.has(entry.target))
    .forEach(entry => draw(entry.target)));
  document.querySelectorAll(".chart").forEach(block => {
    const chart = JSON.parse(block.querySelector("script").textContent);
    block.querySelector(".plot").style.height = heightFor(chart) + "px";
    waiting.set(block, chart);
    watcher.observe(block);
  });
  let bytes = 0;
  for (const block of [...waiting.keys()]) {
    bytes += BYTES_OF_A_BARE_CHART + block.querySelector("script").textContent.length;
    if (bytes <= BYTES_AT_ONCE) {
      draw(block);
    }
  }

  // Paper has no layout yet when printing starts, so each chart gets a size that the sheet scales.
  addEventListener("beforeprint", () => {
    [...waiting.keys()].forEach(draw);
    for (const chart of Object.values(Chart.instances)) {
      chart.resize(chart.canvas.closest(".half") ? 490 : 1000,
                   parseInt(chart.canvas.parentNode.style.height));
    }
  });
  addEventListener("afterprint",
                   () => Object.values(Chart.instances).forEach(chart => chart.resize()));
}

if (typeof Chart === "undefined") {
  document.querySelectorAll(".chart .plot").forEach(plot => plot.replaceWith(element("p", {
    className: "note", textContent: "No chart: this wirebench was built without Chart.js 3."})));
} else {
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: SOFT,
    devicePixelRatio: Math.max(2, devicePixelRatio),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11.5;
  setUpCharts();
}
