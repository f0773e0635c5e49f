// The reader's choices live in the page's address, so that a link shows the same view:
// #at=sizes-1&sizes-1.view=messages&sizes-1.hide=udp&sizes-1.scale=linear

for (const section of document.querySelectorAll("section")) {
  section.querySelectorAll(".chart, .graph").forEach((block, at) => {
    block.id = `${section.id}-${at + 1}`;
  });
}

const followers = new Map();
let choices = readAddress();

// A bare anchor, as in #sizes, is a place with no choices.
function readAddress() {
  const text = location.hash.slice(1);
  return new URLSearchParams(text.includes("=") || text === "" ? text : {at: text});
}

const chosen = (block, key) => choices.getAll(`${block.id}.${key}`);

function chosenView(block, views) {
  return Math.max(0, views.findIndex(view => view.label === chosen(block, "view")[0]));
}

function addressAt(id) {
  const there = new URLSearchParams(choices);
  there.set("at", id);
  return "#" + there;
}

// `show` is called whenever the block's choices change.
function follow(block, show) {
  followers.set(block, show);
}

function choose(block, key, values) {
  choices.delete(`${block.id}.${key}`);
  values.forEach(value => choices.append(`${block.id}.${key}`, value));
  followers.get(block)();
  history.replaceState(null, "", addressAt(block.id));
}

function goToPlace() {
  document.getElementById(choices.get("at"))?.scrollIntoView();
}

addEventListener("hashchange", () => {
  const of = block =>
    JSON.stringify([...choices].filter(([key]) => key.startsWith(block.id + ".")));
  const before = new Map([...followers.keys()].map(block => [block, of(block)]));
  choices = readAddress();
  followers.forEach((show, block) => of(block) !== before.get(block) && show());
  goToPlace();
});
addEventListener("load", goToPlace);

// Going to a section keeps the choices.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", event => {
    if ([...choices.keys()].some(key => key !== "at")) {
      event.preventDefault();
      location.hash = addressAt(link.hash.slice(1));
      document.querySelector(link.hash).scrollIntoView();
    }
  });
}
