// What Chart.js does not draw: heat maps, intervals, rules, and points without a figure.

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

// The labels of upright rules stand above the plot. One that would cover another is left out.
function drawRules({ctx, scales, chartArea: area}, rules) {
  let taken = -Infinity;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  ctx.fillStyle = INK;
  for (const rule of rules) {
    if ("x" in rule) {
      const at = scales.x.getPixelForValue(rule.x);
      const width = ctx.measureText(rule.label).width;
      const left = Math.max(0, Math.min(at - width / 2, area.right - width));
      stroke(ctx, SOFT, 1, [at, area.top, at, area.bottom]);
      if (rule.label && left > taken) {
        ctx.fillText(rule.label, left, area.top - 2);
        taken = left + width + 8;
      }
    } else {
      const at = scales.y.getPixelForValue(rule.y);
      stroke(ctx, SOFT, 1, [area.left, at, area.right, at]);
      ctx.fillText(rule.label, area.left + 4, at - 2);
    }
  }
}

function cellsOf({edges, columns}) {
  return columns.flatMap(({from, to, counts}) => counts.flatMap((count, bin) =>
    count > 0 ? {from, to, low: edges[bin], high: edges[bin + 1], count} : []));
}

// The shade follows the logarithm of the count, so that a single sample still shows.
function drawHeat({ctx, scales}, heat) {
  const cells = cellsOf(heat);
  const most = Math.log(2 * extentOf(cells.map(cell => cell.count))[1]);
  const snap = (scale, value) => Math.round(2 * scale.getPixelForValue(value)) / 2;
  for (const {from, to, low, high, count} of cells) {
    const [left, top] = [snap(scales.x, from), snap(scales.y, high)];
    ctx.fillStyle = `hsl(208, 62%, ${92 - 54 * Math.log(2 * count) / most}%)`;
    ctx.fillRect(left, top, snap(scales.x, to) - left, snap(scales.y, low) - top);
  }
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

function marksPlugin(spec) {
  return {
    id: "marks",
    beforeDatasetsDraw(chart) {
      const figures = chart.data.datasets.filter(each => !each.isFloor);
      chart.ctx.save();
      chart.ctx.font = `${Chart.defaults.font.size - 1}px ${Chart.defaults.font.family}`;
      if (spec.heat) {
        drawHeat(chart, spec.heat);
      }
      drawRules(chart, spec.rules);
      for (const dataset of figures) {
        dataset.data.filter(point => point.low && point.high)
          .forEach(point => drawInterval(chart, point, dataset.borderColor, spec.inRows));
      }
      drawGaps(chart, figures);
      chart.ctx.restore();
    },
  };
}
