// What every script of a report needs, and the behaviour of its tables and folded parts.
"use strict";

const INK = "#1b2430";
const SOFT = "#59636f";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A header can stay in view only within what scrolls. So a table that fits scrolls with the page,
// and a wider one has a box of its own.
const tableWatcher = new ResizeObserver(entries => requestAnimationFrame(() => {
  const boxes = entries.map(({target}) => target);
  const fit = boxes.map(box => box.firstElementChild.offsetWidth <= box.clientWidth + 1);
  boxes.forEach((box, at) => box.classList.toggle("fits", fit[at]));
}));
document.querySelectorAll(".table .scroll").forEach(box => tableWatcher.observe(box));

// Such a box may itself be half out of view.
addEventListener("scroll", () => {
  const edge = document.querySelector("nav").getBoundingClientRect().bottom;
  const boxes = [...document.querySelectorAll(".table .scroll:not(.fits)")];
  const hidden = boxes.map(box => box.getBoundingClientRect())
    .map(({top, bottom}) => top < edge && bottom > edge ? edge - top : 0);
  boxes.forEach((box, at) =>
    box.querySelector("thead").style.setProperty("--hidden", hidden[at] + "px"));
}, {passive: true});

addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("main details:not([open])")];
  folded.forEach(details => { details.open = true; });
  addEventListener("afterprint", () => folded.forEach(details => { details.open = false; }),
                   {once: true});
});
