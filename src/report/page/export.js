// Saves what a chart shows, as a picture or as CSV.

// Its title, with those of the heading and the view that it stands under.
function captionOf(block, spec) {
  let heading = block;
  while (heading && !heading.matches(".heading")) {
    heading = heading.previousElementSibling;
  }
  const textOf = (parent, selector) => parent?.querySelector(selector)?.textContent;
  return {
    title: [textOf(heading, "h3"), textOf(block, "h3"), spec.label].filter(Boolean).join(" · "),
    setup: [document.title, textOf(heading, ".lead"), textOf(block, ".lead")]
      .filter(Boolean).join(" · "),
  };
}

function download(block, spec, ending, href) {
  const words = captionOf(block, spec).title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  element("a", {href, download: `${words.join("-").slice(0, 80) || "chart"}.${ending}`}).click();
}

// The picture stands alone, so it has a title, a legend and a white ground of its own.
function savePicture(block, spec) {
  const {title, setup} = captionOf(block, spec);
  const config = configFor(spec);
  config.plugins.push({id: "ground", beforeDraw({ctx, width, height}) {
    ctx.fillStyle = "#fff";
    ctx.fillRect(0, 0, width, height);
  }});
  Object.assign(config.options, {responsive: false, layout: {padding: 16}});
  Object.assign(config.options.plugins, {
    title: {display: true, text: title, align: "start", color: INK, font: {size: 16}, padding: 2},
    subtitle: {display: true, text: [setup, keyFor(spec)], align: "start", padding: {bottom: 22}},
    legend: {
      display: hasLegend(spec), position: "bottom",
      labels: {usePointStyle: true, boxWidth: 7, boxHeight: 7, generateLabels: () =>
        spec.lines.map(line => {
          const {colour, shape: [pointStyle, rotation]} = styleOf(line);
          return {text: line.name, fillStyle: colour, strokeStyle: colour, fontColor: INK,
                  pointStyle, rotation};
        })},
    },
  });
  const canvas = element("canvas", {width: 900, height: heightFor(spec) + 170});
  const chart = new Chart(canvas, config);
  download(block, spec, "png", canvas.toDataURL());
  chart.destroy();
}

// A spreadsheet would run text that starts like a formula.
function csvCell(value) {
  if (typeof value !== "string") {
    return value ?? "";
  }
  return `"${(/^\s*[=+\-@]/.test(value) ? "'" + value : value).replaceAll('"', '""')}"`;
}

function rowsOf(spec) {
  const [place, figure] = spec.inRows ? ["y", "x"] : ["x", "y"];
  const unitOf = key => CSV_UNITS[spec[key].unit] ?? spec[key].unit;
  const placeOf = value =>
    spec[place].unit === "nines" ? Number(rounded(100 - 100 / 10 ** value, 5)) :
    spec.labels.length > 0 ? linesOf(spec.labels[Math.round(value)]).join(" ") : value;
  return [
    ["line", `${place}_${unitOf(place)}`, `${figure}_${unitOf(figure)}`, "low", "high", "floor",
     "samples", "note"],
    ...spec.lines.flatMap(line => line.points.map(point =>
      [line.name, placeOf(point[place]), point[figure], point.low, point.high, point.floor, null,
       point.status ?? point.note])),
    ...(spec.heat ? cellsOf(spec.heat) : []).map(cell =>
      ["heat map", cell.from, null, cell.low, cell.high, null, cell.count, null]),
  ];
}

function saveCsv(block, spec) {
  const text = rowsOf(spec).map(row => row.map(csvCell).join(",") + "\r\n").join("");
  download(block, spec, "csv", "data:text/csv;charset=utf-8," + encodeURIComponent(text));
}
