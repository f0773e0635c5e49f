// Draws a scenario's graph as SVG, from the data of src/report/graphs.c.

// Width and dashes tell the grades apart without their colours.
const GRADES = [
  {name: "none missed", colour: "#8fa3b5", width: 1.2, dash: "none"},
  {name: "under 1%", colour: "#c98a00", width: 2.2, dash: "2 3"},
  {name: "1% to 10%", colour: "#d55e00", width: 3, dash: "9 4"},
  {name: "10% or more", colour: "#4b0a45", width: 4.2, dash: "none"},
];
const MOST_COLUMNS = 14;
const [ROW, LANE, BOX, GAP, LETTER, MOST_LETTERS] = [32, 11, 22, 46, 7.3, 18];

const shareOf = ({missed, due}) => missed / Math.max(due, 1);
const gradeOf = share => share === 0 ? 0 : share < 0.01 ? 1 : share < 0.1 ? 2 : 3;

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

function strokeOf(grade) {
  const {colour, width, dash} = GRADES[grade];
  return {fill: "none", stroke: colour, "stroke-width": width, "stroke-dasharray": dash};
}

// One edge joins two boxes, and has the grade of its worst topic. A topic with several publishers
// is a box of its own, because a subscriber's counts do not tell them apart.
function graphOf(topics, onlyMissed) {
  const boxes = new Map();
  const edges = [];
  function boxOf(name, isTopic = false) {
    const key = isTopic + name;
    return boxes.get(key) ??
      boxes.set(key, {name, isTopic, next: new Map(), lanes: [], around: []}).get(key);
  }
  function join(from, to) {
    if (!from.next.has(to)) {
      edges.push({from, to, grade: 0, flows: []});
      from.next.set(to, edges.at(-1));
    }
    return from.next.get(to);
  }
  for (const topic of topics) {
    const shown = topic.to.filter(each => !onlyMissed || each.missed > 0);
    if (shown.length === 0) {
      continue;
    }
    const source = topic.from.length === 1 ? boxOf(topic.from[0]) : boxOf(topic.name, true);
    if (source.isTopic) {
      topic.from.forEach(name => join(boxOf(name), source));
    }
    for (const subscriber of shown) {
      const edge = join(source, boxOf(subscriber.node));
      edge.flows.push({...subscriber, topic: topic.name, from: source.isTopic ? "all" : source.name});
      edge.grade = Math.max(edge.grade, gradeOf(shareOf(subscriber)));
    }
  }
  return {boxes: [...boxes.values()], edges};
}

// A box stands right of all that feed it, but for the edges that close a circle.
function columnsOf(boxes) {
  const order = [];
  const seen = new Set();
  for (const root of boxes) {
    const path = seen.has(root) ? [] : [[root, root.next.keys()]];
    seen.add(root);
    while (path.length > 0) {
      const {value: next, done} = path.at(-1)[1].next();
      if (done) {
        order.push(path.pop()[0]);
      } else if (!seen.has(next)) {
        seen.add(next);
        path.push([next, next.next.keys()]);
      }
    }
  }
  const depths = new Map();
  for (const box of order.reverse()) {
    const depth = depths.get(box) ?? 0;
    box.column = depth % MOST_COLUMNS;
    for (const next of box.next.keys()) {
      depths.set(next, Math.max(depths.get(next) ?? 0, depth + 1));
    }
  }
  const columns = [];
  boxes.forEach(box => (columns[box.column] ??= []).push(box));
  return columns;
}

// An edge that passes a column takes a lane there, so that it never runs behind a box.
function route(edge, columns) {
  const {from, to} = edge;
  const step = Math.sign(to.column - from.column);
  edge.stops = [from];
  for (let column = from.column + step; column !== to.column; column += step) {
    if (!from.lanes[column]) {
      columns[column].push(from.lanes[column] = {column, isLane: true, around: []});
    }
    edge.stops.push(from.lanes[column]);
  }
  edge.stops.push(to);
  edge.stops.slice(1).forEach((stop, at) => {
    stop.around.push(edge.stops[at]);
    edge.stops[at].around.push(stop);
  });
}

function labelOf({name}) {
  const letters = [...name];
  return letters.length <= MOST_LETTERS ? name :
    letters.slice(0, MOST_LETTERS - 6).join("") + "…" + letters.slice(-5).join("");
}

// Sorts each column by where its neighbours are, to and fro, which undoes most crossings.
function layOut({boxes, edges}) {
  const columns = columnsOf(boxes);
  edges.forEach(edge => route(edge, columns));
  const heightOf = column => column.reduce((sum, stop) => sum + (stop.isLane ? LANE : ROW), 0);
  const height = Math.max(ROW, ...columns.map(heightOf));
  function stack(column) {
    // In a tall graph the short columns stay on the first screen.
    let y = Math.max(0, Math.min(height, 520) - heightOf(column)) / 2;
    for (const stop of column) {
      stop.y = y + (stop.isLane ? LANE : ROW) / 2;
      y += stop.isLane ? LANE : ROW;
    }
  }
  columns.forEach(stack);
  for (let pass = 0; pass < 9; pass++) {
    const side = pass % 2 ? 1 : -1;
    for (const column of side < 0 ? columns : [...columns].reverse()) {
      for (const stop of column) {
        const near = stop.around.filter(other => other.column === stop.column + side);
        stop.pull = near.length ? near.reduce((sum, {y}) => sum + y, 0) / near.length : stop.y;
      }
      stack(column.sort((a, b) => a.pull - b.pull));
    }
  }
  const stretch = height < 300 ? 1.5 : 1;
  columns.flat().forEach(stop => { stop.y *= stretch; });
  let left = 3;
  for (const column of columns) {
    const letters = column.reduce(
      (most, stop) => Math.max(most, stop.isLane ? 0 : [...labelOf(stop)].length), 3);
    const right = left + 14 + LETTER * letters;
    column.forEach(stop => Object.assign(stop, {left, right}));
    left = right + GAP * (columns.length > 4 ? 1 : 3);
  }
  return {columns, height: height * stretch + 6, width: (columns.at(-1)?.[0].right ?? 0) + 30};
}

function describe(flow) {
  const count = key => flow[key] === 0 ? "0" :
    `${flow[key].toLocaleString("en")} (${FORMATS.percent(100 * flow[key] / flow.due)})`;
  return `${flow.topic}, ${flow.from} → ${flow.node}: missed ${count("missed")}, ` +
    `lost ${count("lost")}, p99 ${flow.p99}`;
}

function drawEdge(edge) {
  const {from, to, stops} = edge;
  const [enter, leave, way] =
    to.column > from.column ? ["left", "right", 1] : ["right", "left", -1];
  // One that goes back runs a little lower, clear of its opposite.
  const y = stop => stop.y + (way < 0 ? 4 : 0);
  const tip = to[enter];
  let path = `M${from.right} ${from.y - 5}C${tip + 28} ${from.y - 12} ${tip + 28} ${y(to)} ` +
    `${tip + 7} ${y(to)}`;
  if (to.column !== from.column) {
    path = `M${from[leave]} ${y(from)}` + stops.slice(1).map((stop, at) => {
      const end = stop === to ? tip - 7 * way : stop[enter];
      const middle = (stops[at][leave] + end) / 2;
      return `C${middle} ${y(stops[at])} ${middle} ${y(stop)} ${end} ${y(stop)}` +
        (stop === to ? "" : `H${stop[leave]}`);
    }).join("");
  }
  return svg("g", {class: "edge", "data-grade": edge.grade},
             svg("title", {}, edge.flows.map(describe).join("\n")),
             svg("path", {d: path, ...strokeOf(edge.grade)}),
             svg("path", {d: `M${tip} ${y(to)}l${-8 * way} -4.5v9z`,
                          fill: GRADES[edge.grade].colour}));
}

function drawBox(box) {
  return svg("g", {class: "node", tabindex: -1, role: "img", "aria-label": box.name},
             svg("title", {}, box.name),
             svg("rect", {x: box.left, y: box.y - BOX / 2, width: box.right - box.left,
                          height: BOX, rx: box.isTopic ? BOX / 2 : 3}),
             svg("text", {x: (box.left + box.right) / 2, y: box.y + 4}, labelOf(box)));
}

// The graph is one stop for the Tab key, and the arrow keys move within it.
function neighbourOf(box, key, columns) {
  const boxesIn = column => (columns[column] ?? []).filter(stop => !stop.isLane);
  const own = boxesIn(box.column);
  const nearest = column =>
    boxesIn(column).sort((a, b) => Math.abs(a.y - box.y) - Math.abs(b.y - box.y))[0];
  return {
    ArrowUp: own[own.indexOf(box) - 1], ArrowDown: own[own.indexOf(box) + 1],
    ArrowLeft: nearest(box.column - 1), ArrowRight: nearest(box.column + 1),
    Home: own[0], End: own.at(-1),
  }[key];
}

function drawGraph(view, onlyMissed, details) {
  const LISTED = 4;
  const graph = graphOf(view.topics, onlyMissed);
  const {columns, width, height} = layOut(graph);
  const picture = svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "group",
                              "aria-label": `Graph under ${view.label}`});
  // It shrinks a little to fit, and then scrolls.
  Object.assign(picture.style, {maxWidth: width + "px", minWidth: 0.8 * width + "px"});
  function select(box) {
    const own = new Set(graph.edges.filter(({from, to}) => !box || from === box || to === box));
    graph.edges.forEach(edge => edge.shape.classList.toggle("faded", !own.has(edge)));
    const flows = [...own].flatMap(edge => edge.flows).filter(flow => box || flow.missed > 0)
      .sort((a, b) => shareOf(b) - shareOf(a));
    const more = flows.length > LISTED ? `, the worst ${LISTED} of ${flows.length}` : "";
    const title = box ? box.name : flows.length ? "Subscribers that missed" : "Nothing was missed";
    details.replaceChildren(element("b", {textContent: title + more}), ...flows.slice(0, LISTED)
      .map(flow => element("div", {textContent: describe(flow)})));
  }
  for (const edge of graph.edges.sort((a, b) => a.grade - b.grade)) {
    picture.append(edge.shape = drawEdge(edge));
  }
  for (const box of graph.boxes) {
    picture.append(box.shape = drawBox(box));
    const on = box.shape.addEventListener.bind(box.shape);
    on("mouseenter", () => select(box));
    on("mouseleave", () => select(graph.boxes.find(each => each.shape === document.activeElement)));
    on("blur", () => select());
    on("focus", () => {
      graph.boxes.forEach(each => each.shape.setAttribute("tabindex", each === box ? 0 : -1));
      select(box);
    });
    on("keydown", event => {
      const next = neighbourOf(box, event.key, columns);
      if (next) {
        event.preventDefault();
        next.shape.focus();
      }
    });
  }
  graph.boxes[0]?.shape.setAttribute("tabindex", 0);
  select();
  return picture;
}

function titleOf({label, topics}) {
  const total = key => topics.flatMap(topic => topic.to).reduce((sum, each) => sum + each[key], 0);
  return `${label}: ${FORMATS.percent(100 * shareOf({missed: total("missed"), due: total("due")}))}`;
}

function setUpGraph(block) {
  const views = JSON.parse(block.querySelector("script").textContent);
  const [choices, key, frame, details, note] = ["views", "key", "scroll", "details", "note"]
    .map(className => block.appendChild(element("div", {className})));
  const filter = element("input", {
    type: "checkbox", onchange: () => choose(block, "only", filter.checked ? ["missed"] : [])});
  const buttons = views.map(view => element("button", {
    textContent: titleOf(view), onclick: () => choose(block, "view", [view.label])}));
  function show() {
    const index = chosenView(block, views);
    filter.checked = chosen(block, "only").length > 0;
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    frame.replaceChildren(drawGraph(views[index], filter.checked, details));
    const {absent} = views[index];
    note.textContent = (absent ? `Topics without figures, which are not drawn: ${absent}. ` : "") +
      "An edge shows its worst topic; a round box is a topic with several publishers. Point at a " +
      "node, or reach it with Tab and the arrow keys, for its figures.";
  }
  choices.append(...buttons);
  details.setAttribute("aria-live", "polite");
  GRADES.forEach(({name}, grade) => key.appendChild(element("span")).append(
    svg("svg", {width: 30, height: 8}, svg("path", {d: "M0 4H30", ...strokeOf(grade)})), " " + name));
  key.appendChild(element("label")).append(filter, " only those that missed");
  follow(block, show);
  show();
}

document.querySelectorAll(".graph").forEach(setUpGraph);
