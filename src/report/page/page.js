// Draws the charts of a report with Chart.js. src/report/chart.h describes their data.
"use strict";

const INK = "#1b2430";
const SOFT = "#59636f";

// Neighbours differ in shape as well as in colour, for readers of a grey print.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#d55e00", "#56b4e9",
                 "#882255", "#999933", "#1b2430", "#44aa99", "#aa4499", "#8c510a"];
const SHAPES = [["circle"], ["rect"], ["triangle"], ["rectRot"], ["triangle", 180],
                ["triangle", 90], ["triangle", 270]];
const NAMED_STYLES = {
  harness: {colour: "#8a939c", shape: ["cross"]},
  regressed: {colour: "#d55e00", shape: ["triangle"]},
  improved: {colour: "#0072b2", shape: ["triangle", 180]},
  inconclusive: {colour: INK, shape: ["rectRot"]},
  pass: {colour: "#8a939c", shape: ["circle"]},
};

function styleOf(line) {
  return NAMED_STYLES[line.style] ??
    {colour: COLOURS[line.style % COLOURS.length], shape: SHAPES[line.style % SHAPES.length]};
}

// ---- Units and axes

const rounded = (value, digits = 3) => String(Number(value.toPrecision(digits)));

function scaled(value, step, suffixes) {
  let at = 0;
  for (; value >= step * 0.9995 && at < suffixes.length - 1; at++) {
    value /= step;
  }
  return rounded(value, value >= 1000 ? 4 : 3) + suffixes[at];
}

const NINES = [Math.log10(2), 1, 2, 3, 4, 5];

const FORMATS = {
  size: value => scaled(value, 1024, [" B", " KiB", " MiB", " GiB"]),
  time: value => scaled(value, 1000, [" ns", " µs", " ms", " s"]),
  rate: value => scaled(value, 1000, ["/s", " k/s", " M/s", " G/s"]),
  byte_rate: value => scaled(value, 1024, [" B/s", " KiB/s", " MiB/s", " GiB/s", " TiB/s"]),
  ratio: value => rounded(value) + "×",
  percent: value => rounded(value) + "%",
  share: value => rounded(value) + "%",
  count: value => rounded(value, 6),
  delay: value => FORMATS.time(value),
  bit_rate: value => scaled(value, 1000, [" bit/s", " kbit/s", " Mbit/s", " Gbit/s"]),
  nines: value => rounded(100 - 100 / 10 ** value, 5) + "%",
};

// Round values for a logarithmic axis: the finest set that does not crowd it.
function logTicks(min, max, unit) {
  const MOST = 8;
  // Bytes are round in binary multiples, where 1 KiB stands in place of 1,000.
  const place = value => unit !== "byte_rate" ? value :
    value * 1.024 ** Math.max(0, Math.floor(Math.log10(value) / 3 + 1e-9));
  const within = values => values.map(place).filter(value => value >= min && value <= max);
  if (max / min < 3) {
    const rough = (max - min) / (MOST - 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(multiple => multiple * power >= rough);
    const start = Math.max(1, Math.floor(min / step) - 2);
    return within(Array.from({length: 2 * MOST}, (_, at) => (start + at) * step));
  }
  const first = Math.floor(Math.log10(min)) - 1;
  const decades = Array.from({length: Math.ceil(Math.log10(max)) - first + 1},
                             (_, at) => 10 ** (first + at));
  const sets = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]]
    .map(steps => within(decades.flatMap(decade => steps.map(step => step * decade))));
  return sets.find(ticks => ticks.length <= MOST) ?? sets[sets.length - 1];
}

function extentOf(values) {
  return values.reduce(([min, max], value) => [Math.min(min, value), Math.max(max, value)],
                       [Infinity, -Infinity]);
}

function scaleFor(axis, values) {
  const scale = {
    type: "linear",
    title: {display: axis.title !== "", text: axis.title},
    grid: {color: "#e9ecef", borderColor: "#c3c9d0", tickLength: 5},
    ticks: {maxRotation: 0, autoSkipPadding: 4, callback: value => FORMATS[axis.unit](value)},
  };
  const fixed = ticks => ({
    afterBuildTicks: built => { built.ticks = ticks.map(value => ({value})); },
  });
  if (axis.unit === "percent") {
    return {...scale, min: 0, suggestedMax: 100};
  }
  if (axis.unit === "share" || axis.unit === "delay") {
    return {...scale, min: 0, suggestedMax: values.some(Boolean) ? undefined : 1};
  }
  if (axis.unit === "nines") {
    return {...scale, min: 0, max: 5.05, ...fixed(NINES)};
  }
  if (axis.unit === "row") {
    const short = label => label.length > 40 ? label.slice(0, 39) + "…" : label;
    return {
      ...scale, reverse: true, min: -0.6, max: axis.labels.length - 0.4,
      ticks: {autoSkip: false, color: INK, callback: row => short(axis.labels[row])},
      ...fixed(axis.labels.map((_, row) => row)),
    };
  }
  // The bounds keep a nonsensical figure from making an axis endless.
  const [low, high] = extentOf(values).map(value => Math.min(Math.max(value, 1e-12), 1e24));
  const margin = Math.max((high / low) ** 0.05, high > low ? 1.02 : 1.5);
  const [min, max] = [low / margin, high * margin];
  const ticks = ["size", "count"].includes(axis.unit) ?
    [...new Set(values)].sort((a, b) => a - b) : logTicks(min, max, axis.unit);
  return {...scale, type: "logarithmic", min, max, ...fixed(ticks)};
}

// ---- What Chart.js does not draw: intervals, rules, and points without a figure

function stroke(context, colour, width, ...segments) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.beginPath();
  for (const [x1, y1, x2, y2] of segments) {
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
  }
  context.stroke();
}

function drawRule({ctx, scales, chartArea: area}, rule) {
  const upright = "x" in rule;
  const at = upright ? scales.x.getPixelForValue(rule.x) : scales.y.getPixelForValue(rule.y);
  stroke(ctx, SOFT, 1, upright ? [at, area.top, at, area.bottom] : [area.left, at, area.right, at]);
  ctx.fillStyle = SOFT;
  ctx.textAlign = upright ? "center" : "left";
  ctx.textBaseline = "bottom";
  ctx.fillText(rule.label, upright ? at : area.left + 4, (upright ? area.top : at) - 2);
}

function drawInterval({ctx, scales}, point, colour, inRows) {
  const [along, across] = inRows ? [scales.x, scales.y] : [scales.y, scales.x];
  const at = across.getPixelForValue(inRows ? point.y : point.x);
  const [low, high] = [point.low, point.high].map(value => along.getPixelForValue(value));
  const segments = [[at, low, at, high], [at - 3, low, at + 3, low], [at - 3, high, at + 3, high]];
  stroke(ctx, colour, 1, ...segments.map(([a, b, c, d]) => inRows ? [b, a, d, c] : [a, b, c, d]));
}

// They stand above the plot, side by side where several share a place.
function drawGaps({ctx, scales, chartArea}, datasets) {
  const taken = new Map();
  for (const dataset of datasets) {
    for (const point of dataset.data.filter(each => each.status)) {
      const place = taken.get(point.x) ?? 0;
      taken.set(point.x, place + 1);
      const [x, y] = [scales.x.getPixelForValue(point.x) - 10 * place, chartArea.top - 7];
      stroke(ctx, dataset.borderColor, 2,
             [x - 4, y - 4, x + 4, y + 4], [x - 4, y + 4, x + 4, y - 4]);
    }
  }
}

function marksPlugin(rules, inRows) {
  return {
    id: "marks",
    beforeDatasetsDraw(chart) {
      const shown = chart.data.datasets
        .filter((each, at) => !each.isFloor && chart.isDatasetVisible(at));
      chart.ctx.save();
      chart.ctx.font = `${Chart.defaults.font.size - 1}px ${Chart.defaults.font.family}`;
      rules.forEach(rule => drawRule(chart, rule));
      for (const dataset of shown) {
        dataset.data.filter(point => point.low && point.high)
          .forEach(point => drawInterval(chart, point, dataset.borderColor, inRows));
      }
      drawGaps(chart, shown);
      chart.ctx.restore();
    },
  };
}

// ---- Charts

function datasetsFor(line, owner, spec) {
  const {colour, shape: [pointStyle, rotation]} = styleOf(line);
  const inRows = spec.y.unit === "row";
  const crowded = inRows && spec.lines.flatMap(each => each.points).length > spec.y.labels.length;
  const radius = (crowded ? 2.4 : inRows ? 4 : 3) * (pointStyle === "circle" ? 1 : 1.3);
  const isMarked = point =>
    spec.x.unit !== "nines" || NINES.some(x => Math.abs(point?.x - x) < 1e-3);
  const figures = {
    label: line.name, owner, colour, pointStyle, rotation,
    data: line.points.map(point => ({y: null, ...point})),
    showLine: !inRows,
    clip: 8,
    borderColor: colour,
    borderWidth: 1.6,
    pointBorderWidth: crowded && pointStyle !== "cross" ? 0 : 1,
    pointRadius: ({raw}) => isMarked(raw) ? radius : 0,
    pointHoverRadius: radius + 2,
    pointBackgroundColor: ({raw, dataset}) =>
      raw?.weak ? "#fff" : crowded ? colour + "b0" : dataset.borderColor,
    segment: {borderDash: ({p1DataIndex}) => line.points[p1DataIndex].weak ? [4, 3] : undefined},
  };
  const floor = {
    label: line.name, owner, colour, isFloor: true, order: 1,
    data: line.points.map(point => ({x: point.x, y: point.floor ?? null})),
    showLine: true,
    borderColor: colour,
    borderWidth: 1,
    borderDash: [1.5, 2.5],
    pointStyle: "line",
    pointRadius: line.points.length === 1 ? 8 : 0,
    pointHoverRadius: 0,
  };
  return line.points.some(point => point.floor) ? [figures, floor] : [figures];
}

// Fades every line but that of `owner`; none when it is undefined.
function single(chart, owner) {
  for (const dataset of chart.data.datasets) {
    const faded = owner !== undefined && dataset.owner !== owner;
    dataset.borderColor = dataset.colour + (faded ? "22" : "");
  }
  chart.update();
}

function legendFor(spec, lines) {
  const ownerOf = (item, chart) => chart.data.datasets[item.datasetIndex].owner;
  return {
    display: spec.y.unit !== "row" || lines.some(line => line.name in NAMED_STYLES),
    position: "bottom",
    labels: {
      usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 9, color: INK,
      generateLabels: chart => chart.data.datasets.flatMap((dataset, datasetIndex) =>
        dataset.isFloor ? [] : {
          datasetIndex, text: dataset.label, hidden: !chart.isDatasetVisible(datasetIndex),
          fillStyle: dataset.colour, strokeStyle: dataset.colour, fontColor: INK,
          pointStyle: dataset.pointStyle, rotation: dataset.rotation,
        }),
    },
    onHover: (_, item, {chart}) => single(chart, ownerOf(item, chart)),
    onLeave: (_, __, {chart}) => single(chart),
    onClick(_, item, {chart}) {
      const visible = !chart.isDatasetVisible(item.datasetIndex);
      chart.data.datasets.forEach((dataset, at) => {
        if (dataset.owner === ownerOf(item, chart)) {
          chart.setDatasetVisibility(at, visible);
        }
      });
      single(chart);
    },
  };
}

function tooltipFor(spec) {
  const inRows = spec.y.unit === "row";
  const format = FORMATS[inRows ? spec.x.unit : spec.y.unit];
  return {
    displayColors: false,
    filter: item => !item.dataset.isFloor,
    callbacks: {
      title: ([item]) => !item ? "" :
        inRows ? spec.y.labels[Math.round(item.raw.y)] : FORMATS[spec.x.unit](item.raw.x),
      label: ({raw, dataset}) => [
        `${dataset.label}: ${format(inRows ? raw.x : raw.y)}`,
        raw.low && raw.high && `interval ${format(raw.low)} to ${format(raw.high)}`,
        raw.floor && `floor ${format(raw.floor)}`,
        raw.note,
      ].filter(Boolean),
    },
  };
}

function configFor(chart, view) {
  const spec = {...chart, ...view};
  const inRows = spec.y.unit === "row";
  const lines = view.lines.filter(line => line.points.length > 0);
  const marks = [...lines.flatMap(line => line.points), ...spec.rules];
  const valuesOf = (...keys) =>
    marks.flatMap(mark => keys.map(key => mark[key])).filter(Number.isFinite);
  return {
    type: "scatter",
    data: {datasets: lines.flatMap((line, at) => datasetsFor(line, at, spec))},
    plugins: [marksPlugin(spec.rules, inRows)],
    options: {
      layout: {padding: {top: 15, right: 6}},
      interaction: {mode: "nearest", intersect: false},
      scales: {
        x: scaleFor(spec.x, inRows ? valuesOf("x", "low", "high") : valuesOf("x")),
        y: scaleFor(spec.y, valuesOf("y", "low", "high", "floor")),
      },
      plugins: {legend: legendFor(spec, lines), tooltip: tooltipFor(spec)},
    },
  };
}

// Explains the marks that this chart has, and no others.
function keyFor(spec) {
  const points = spec.views.flatMap(view => view.lines).flatMap(line => line.points);
  const has = key => points.some(point => point[key]);
  return [
    has("floor") && "Dotted: the floor.",
    has("low") && "Whiskers: the interval.",
    has("weak") && spec.x.unit !== "nines" &&
      "Hollow: too few samples, loss, or the rate was not held.",
    has("status") && "× on top: invalid or failed, or nothing arrived.",
  ].filter(Boolean).join(" ");
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function heightFor(spec) {
  return spec.y.unit === "row" ? 95 + 22 * spec.y.labels.length : 410;
}

function setUp(block) {
  const spec = JSON.parse(block.querySelector("script").textContent);
  const plot = block.querySelector(".plot");
  const canvas = plot.querySelector("canvas");
  const buttons = spec.views.map((view, at) =>
    element("button", {textContent: view.label, onclick: () => show(at)}));
  function show(index) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, configFor(spec, spec.views[index]));
  }
  if (spec.views[0].label !== "") {
    plot.before(element("div", {className: "views"}));
    plot.previousSibling.append(...buttons);
  }
  plot.after(element("p", {className: "note", textContent: keyFor(spec)}));
  plot.style.height = heightFor(spec) + "px";
  show(0);
}

// Paper has no layout yet when printing starts, so each chart gets a size that the sheet scales.
function prepareForPaper() {
  const folded = [...document.querySelectorAll("main details:not([open])")];
  folded.forEach(details => { details.open = true; });
  for (const chart of Object.values(Chart.instances)) {
    chart.resize(chart.canvas.closest(".half") ? 490 : 1000,
                 parseInt(chart.canvas.parentNode.style.height));
  }
  addEventListener("afterprint", () => {
    folded.forEach(details => { details.open = false; });
    Object.values(Chart.instances).forEach(chart => chart.resize());
  }, {once: true});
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
  document.querySelectorAll(".chart").forEach(setUp);
  addEventListener("beforeprint", prepareForPaper);
}
