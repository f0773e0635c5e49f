// Turns a view of a chart into a configuration of Chart.js. src/report/chart.h describes the data.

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
  p50: {colour: INK, shape: ["rect"], size: 1},
  p99: {colour: "#e8590c", shape: ["circle"], size: 1.2},
  max: {colour: "#8a939c", shape: ["circle"], size: 1.2},
  drift: {colour: "#d55e00", shape: ["line"], plain: true},
  lost: {colour: "#d55e00", shape: ["crossRot"]},
  unknown: {colour: "#6d7680", shape: ["circle"]},
  pass: {colour: "#8a939c", shape: ["circle"]},
};

function styleOf(line) {
  return NAMED_STYLES[line.style] ??
    {colour: COLOURS[line.style % COLOURS.length], shape: SHAPES[line.style % SHAPES.length]};
}

// All that one view shows, given the reader's choices: `hidden` names, and a `linear` scale.
function specOf(chart, view, {hidden, linear}) {
  const spec = {...chart, ...view, rules: [...chart.rules, ...view.rules]};
  spec.inRows = spec.y.unit === "row";
  spec.all = view.lines.filter(line => line.points.length > 0);
  spec.lines = spec.all.filter(line => !hidden.includes(line.name));
  const figures = spec.inRows ? "x" : "y";
  spec.mayBeLinear = isLogarithmic(spec[figures].unit);
  spec[figures] = {...spec[figures], linear: linear && spec.mayBeLinear};
  return spec;
}

function datasetsFor(line, spec) {
  const {colour, shape: [pointStyle, rotation], plain, size: ownSize} = styleOf(line);
  const crowded = spec.inRows && line.points.length > spec.labels.length;
  const size = ownSize ??
    (line.dots ? 3.5 : crowded ? 2.4 : spec.inRows ? 4 : line.points.length > 100 ? 1 : 3);
  const radius = size * (pointStyle === "circle" ? 1 : 1.3);
  const isMarked = point => plain ? line.points.length === 1 :
    spec.x.unit !== "nines" || NINES.some(x => Math.abs(point?.x - x) < 1e-3);
  const figures = {
    label: line.name, colour, pointStyle, rotation,
    data: line.points.map(point => ({y: null, ...point})),
    showLine: !spec.inRows && !line.dots,
    clip: 8,
    borderColor: colour,
    borderWidth: line.points.length > 100 ? 1 : 1.6,
    pointBorderWidth: crowded && pointStyle !== "cross" ? 0 : 1,
    pointRadius: ({raw}) => isMarked(raw) ? radius : 0,
    pointHoverRadius: radius + 2,
    pointBackgroundColor: ({raw, dataset}) =>
      raw?.weak ? "#fff" : crowded ? colour + "b0" : dataset.borderColor,
    segment: {borderDash: ({p1DataIndex}) => line.points[p1DataIndex].weak ? [4, 3] : undefined},
  };
  const floor = {
    label: line.name, colour, isFloor: true, order: 1,
    data: line.points.map(({x, y, floor = null}) => spec.inRows ? {x: floor, y} : {x, y: floor}),
    showLine: true,
    borderColor: colour,
    borderWidth: 1,
    borderDash: [1.5, 2.5],
    pointStyle: spec.inRows ? "star" : "line",
    pointRadius: spec.inRows ? 4 : line.points.length === 1 ? 8 : 0,
    pointHoverRadius: 0,
  };
  return line.points.some(point => point.floor) ? [figures, floor] : [figures];
}

// Fades every line but the one of that name; none when it is undefined.
function single(chart, name) {
  for (const dataset of chart.data.datasets) {
    const faded = name !== undefined && dataset.label !== name;
    dataset.borderColor = dataset.colour + (faded ? "22" : "");
  }
  chart.update();
}

function tooltipFor(spec) {
  const format = FORMATS[spec.inRows ? spec.x.unit : spec.y.unit];
  return {
    displayColors: false,
    filter: item => !item.dataset.isFloor,
    callbacks: {
      title: ([item]) => !item ? "" :
        spec.inRows ? spec.labels[Math.round(item.raw.y)] :
        spec.x.unit === "run" ? linesOf(spec.labels[item.raw.x]) : FORMATS[spec.x.unit](item.raw.x),
      label: ({raw, dataset}) => [
        `${dataset.label}: ${format(spec.inRows ? raw.x : raw.y)}`,
        raw.low && raw.high && `interval ${format(raw.low)} to ${format(raw.high)}`,
        raw.floor && `floor ${format(raw.floor)}`,
        raw.note,
      ].filter(Boolean),
    },
  };
}

function configFor(spec) {
  const {edges = [], columns = []} = spec.heat ?? {};
  const marks = [...spec.lines.flatMap(line => line.points), ...spec.rules,
                 ...edges.map(y => ({y})), ...columns.map(column => ({x: column.to}))];
  const valuesOf = (key, isFigure) => marks
    .flatMap(mark => isFigure ? [mark[key], mark.low, mark.high, mark.floor] : mark[key])
    .filter(Number.isFinite);
  const {labels} = spec;
  return {
    type: "scatter",
    data: {datasets: spec.lines.flatMap(line => datasetsFor(line, spec))},
    plugins: [marksPlugin(spec)],
    options: {
      layout: {padding: {top: 17, right: 6}},
      interaction: {mode: "nearest", intersect: false},
      scales: {
        x: scaleFor({...spec.x, labels}, valuesOf("x", spec.inRows)),
        y: scaleFor({...spec.y, labels}, valuesOf("y", !spec.inRows)),
      },
      plugins: {legend: {display: false}, tooltip: tooltipFor(spec)},
    },
  };
}

// Explains the marks that this view has, and no others.
function keyFor(spec) {
  const has = key => spec.all.some(line => line.points.some(point => point[key]));
  const overTime = spec.x.unit === "elapsed";
  return [
    spec.heat && "Darker cells hold more samples.",
    spec.x.unit === "run" && spec.rules.length > 0 && "An upright line marks a step.",
    has("floor") && (spec.inRows ? "Star: the floor." : "Dotted: the floor."),
    has("low") && "Whiskers: the interval.",
    has("weak") && spec.x.unit !== "nines" &&
      "Hollow: too few samples, loss, an interruption, or the rate was not held.",
    has("status") &&
      `× on top: ${overTime ? "messages were lost" : "invalid or failed, or nothing arrived"}.`,
  ].filter(Boolean).join(" ");
}
