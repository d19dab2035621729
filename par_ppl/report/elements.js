// What the other scripts share. Text reaches the page only as text nodes, never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = data.items;
const SHAPES = new Set(["svg", "line", "circle", "rect", "path", "text", "g", "title"]);

function element(tag, attributes = {}, ...children) {
  const made = SHAPES.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== null && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== null && child !== false));
  return made;
}

const say = (key, values = {}) => data.phrases[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const whole = (number) => number.toLocaleString("en");
const signed = (number) => (Math.abs(number) < 0.005 ? "" : number > 0 ? "+" : "−") + Math.abs(number).toFixed(2);
const folded = (text) => text.normalize("NFC").toLowerCase();
const range = (low, high, write = signed) => say("range", { low: write(low), high: write(high) });
const everyPlace = () => [...items.names.keys()];

// A topic's label may break after each of its slashes.
function label(name) {
  const parts = name.split("/");
  return element("bdi", {}, parts.flatMap((part, n) => (n < parts.length - 1 ? [`${part}/`, element("wbr")] : [part])));
}

// Whether a text has every word that is typed in a box.
function matcher(box) {
  const words = folded(box.value).split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

function source(rating, month) {
  return [rating === null ? "" : say("rated", { rating }), month].filter(Boolean).join(" · ");
}

// Draws the first few of a long list, and more at each press of its button. Returns what starts it afresh.
function paged(name, step, draw) {
  let rows = [];
  let limit = step;
  const show = () => {
    const shown = rows.slice(0, limit);
    draw(shown);
    byId(`${name}-count`).textContent = say("shown", { shown: whole(shown.length), count: whole(rows.length) });
    byId(`${name}-more`).hidden = shown.length === rows.length;
  };
  byId(`${name}-more`).addEventListener("click", () => {
    limit *= 2;
    show();
  });
  return (fresh) => {
    [rows, limit] = [fresh, step];
    show();
  };
}
