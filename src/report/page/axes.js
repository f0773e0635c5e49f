// Units, and the scales of Chart.js for them.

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
  memory: value => FORMATS.size(value),
  elapsed: value => value === 0 ? "0" : FORMATS.time(value),
  ratio: value => rounded(value) + "×",
  percent: value => rounded(value) + "%",
  share: value => rounded(value) + "%",
  count: value => rounded(value, 6),
  delay: value => FORMATS.time(value),
  bit_rate: value => scaled(value, 1000, [" bit/s", " kbit/s", " Mbit/s", " Gbit/s"]),
  nines: value => rounded(100 - 100 / 10 ** value, 5) + "%",
};

// What a column of that unit holds in a CSV file.
const CSV_UNITS = {
  size: "bytes", memory: "bytes", time: "ns", delay: "ns", elapsed: "ns", rate: "per_sec",
  byte_rate: "bytes_per_sec", bit_rate: "bits_per_sec", share: "percent", nines: "percentile",
};

const isLogarithmic = unit =>
  !["percent", "share", "delay", "elapsed", "nines", "row", "run"].includes(unit);

const linesOf = label => (label ?? "").split("\n").filter(Boolean);

// The day of a run, or its time when all runs are of one day.
function runTick(labels, at) {
  const [first, last, date] = [labels[0], labels.at(-1), labels[at]].map(each => linesOf(each)[0]);
  return first.slice(0, 10) === last.slice(0, 10) ? date?.slice(11, 19) : date?.slice(0, 10);
}

// Round values for a logarithmic axis: the finest set that does not crowd it.
function logTicks(min, max, unit) {
  const MOST = 8;
  // Bytes are round in binary multiples, where 1 KiB stands in place of 1,000.
  const place = value => !["byte_rate", "memory"].includes(unit) ? value :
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

// `axis` may have `labels`, and `linear` in place of its usual scale.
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
  if (axis.unit === "elapsed") {
    return {...scale, min: 0, max: Math.max(extentOf(values)[1], 1)};
  }
  if (axis.unit === "run") {
    const step = Math.ceil(axis.labels.length / 8);
    return {
      ...scale, min: -0.5, max: axis.labels.length - 0.5,
      ticks: {maxRotation: 0, autoSkipPadding: 14, callback: at => runTick(axis.labels, at)},
      ...fixed(axis.labels.map((_, at) => at).filter(at => at % step === 0)),
    };
  }
  // Chart.js knows nothing of the whiskers and the heat map, which must fit too.
  if (axis.linear) {
    return {...scale, min: 0, suggestedMax: extentOf([0, ...values])[1]};
  }
  if (axis.unit === "nines") {
    return {...scale, min: 0, max: 5.05, ...fixed(NINES)};
  }
  if (axis.unit === "row") {
    const most = innerWidth < 600 ? 22 : 48;
    const short = label => label.length > most ? label.slice(0, most - 1) + "…" : label;
    return {
      ...scale, reverse: true, min: -0.6, max: axis.labels.length - 0.4,
      ticks: {autoSkip: false, color: INK, callback: row => short(axis.labels[row])},
      ...fixed(axis.labels.map((_, row) => row)),
    };
  }
  // The bounds keep a nonsensical figure from making an axis endless.
  const [low, high] = extentOf(values.length > 0 ? values : [1])
    .map(value => Math.min(Math.max(value, 1e-12), 1e24));
  const margin = Math.max((high / low) ** 0.05, high > low ? 1.02 : 1.5);
  const [min, max] = [low / margin, high * margin];
  const ticks = ["size", "count"].includes(axis.unit) ?
    [...new Set(values)].sort((a, b) => a - b) : logTicks(min, max, axis.unit);
  return {...scale, type: "logarithmic", min, max, ...fixed(ticks)};
}
