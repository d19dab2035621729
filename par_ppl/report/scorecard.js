// One item beside competitors that the reader may change, with the quotes behind each score.

const quotes = JSON.parse(byId("quotes").textContent);
const mean = (numbers) => numbers.reduce((a, b) => a + b, 0) / numbers.length;

// As `ranking` in opinions/scorecards.py, with each variance in units of its interval's half-width.
function ranking(place, rivals, aspect) {
  const ranked = rivals.filter((rival) => items.enough[rival][aspect]);
  if (!items.enough[place][aspect] || !ranked.length) return null;
  const variance = (each) => ((items.high[each][aspect] - items.low[each][aspect]) / 2) ** 2;
  const [own, theirs] = [items.score[place][aspect], ranked.map((rival) => items.score[rival][aspect])];
  const [gap, margin] = [own - mean(theirs), Math.sqrt(variance(place) + mean(ranked.map(variance)) / ranked.length)];
  const verdict = gap > margin ? "wins" : gap < -margin ? "loses" : "unclear";
  return { rank: 1 + theirs.filter((score) => score > own).length, of: 1 + ranked.length, mean: mean(theirs), gap, verdict };
}

// Returns what shows an item. `changed` is told of each.
function startScorecard(changed) {
  let [place, rivals] = [0, []];

  function show(chosen, against = items.rivals[chosen]) {
    [place, rivals] = [chosen, against];
    const remove = (rival) => {
      show(place, rivals.filter((other) => other !== rival));
      byId("card").focus({ preventScroll: true });
    };
    byId("card").replaceChildren(cardHead(place, rivals, remove), ...cardRows(place, rivals));
    changed(place);
  }

  byId("names").append(...items.names.map((name) => element("option", { value: name })));
  onChoice(byId("choose"), (chosen) => show(chosen));
  onChoice(byId("add"), (chosen) => show(place, [...new Set([...rivals, chosen])].filter((rival) => rival !== place)));
  show(0);
  return show;
}

// A whole name or id, or else a part that only one name has.
function onChoice(box, chosen) {
  box.addEventListener("input", () => box.setCustomValidity(""));
  box.addEventListener("change", () => {
    const typed = folded(box.value.trim());
    if (!typed) return;
    const partly = everyPlace().filter((place) => folded(items.names[place]).includes(typed));
    const exact = [items.names.indexOf(box.value), ...[items.names, items.ids].map((x) => x.map(folded).indexOf(typed))];
    const place = [...exact, partly.length === 1 ? partly[0] : -1].find((found) => found >= 0);
    if (place === undefined) {
      box.setCustomValidity(say("unknown"));
      box.reportValidity();
    } else {
      box.value = "";
      chosen(place);
    }
  });
}

function cardHead(place, rivals, remove) {
  const about = [say("about", { reviews: whole(items.reviews[place]) })];
  if (items.ratings[place] !== null) about.push(say("about_rating", { rating: items.ratings[place].toFixed(2) }));
  if (items.kinds[place]) about.push(say("about_kind", { kind: items.kinds[place] }));
  const chips = rivals.map((rival) =>
    element("button", { click: () => remove(rival), "aria-label": say("remove", { name: items.names[rival] }) },
      element("bdi", {}, items.names[rival])));
  return element("div", { class: "card-head" },
    items.names[place] ? element("h3", {}, element("bdi", {}, items.names[place])) : null,
    element("p", { class: "small" }, about.join(" · ")),
    items.score && !data.alone ? element("p", { class: "rivals" }, element("b", {}, say("competitors")), chips.length ? chips : say("no_competitors")) : null);
}

function cardRows(place, rivals) {
  const rankings = data.aspects.map((_, aspect) => (items.score ? ranking(place, rivals, aspect) : null));
  const gap = (aspect) => (data.alone && items.score ? items.score[place][aspect] : rankings[aspect]?.gap);
  const weakest = data.order
    .filter((aspect) => !data.general[aspect] && gap(aspect) !== undefined)
    .sort((a, b) => gap(a) - gap(b))[0];
  const axis = items.score && cardAxis(place, rivals);
  const rows = data.order.map((aspect) => {
    const cells = [element("span", { class: "name" }, label(data.aspects[aspect]))];
    if (items.score) cells.push(...scoreCells(place, rivals, aspect, rankings[aspect], axis));
    const row = { class: data.general[aspect] ? "row general" : "row", "data-aspect": data.aspects[aspect] };
    if (!data.praise) return element("div", row, element("div", { class: "cells" }, cells));
    const tally = { praise: whole(data.praise[place][aspect]), complaints: whole(data.complaints[place][aspect]) };
    cells.push(element("span", { class: "small tallies" }, say("tally", tally)));
    return element("details", { ...row, open: aspect === (weakest ?? data.order[0]) },
      element("summary", { class: "cells" }, cells), evidence(place, aspect, rankings[aspect]));
  });
  if (!items.score) return rows;
  const titles = [say("aspect"), say(data.alone ? "legend_alone" : "legend"), say("score"), data.alone ? "" : say("against")];
  const classes = ["name", "plot", "score", "standing"];
  return [element("div", { class: "cells titles" }, titles.map((text, n) => element("span", { class: classes[n] }, text))), ...rows];
}

// From a score to a percentage of the plot's width, alike for every aspect.
function cardAxis(place, rivals) {
  const drawn = (each, values) => values[each].filter((_, aspect) => items.enough[each][aspect]);
  const values = [0, ...drawn(place, items.low), ...drawn(place, items.high), ...rivals.flatMap((x) => drawn(x, items.score))];
  const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return (score) => `${3 + (94 * (score - least)) / (most - least || 1)}%`;
}

function scoreCells(place, rivals, aspect, found, axis) {
  const [score, low, high] = [items.score, items.low, items.high].map((values) => values[place][aspect]);
  if (!items.enough[place][aspect]) {
    return [element("span", { class: "plot small" }, say("too_few")), element("span", { class: "score" }), element("span", { class: "standing" })];
  }
  const dots = rivals.filter((rival) => items.enough[rival][aspect]).map((rival) =>
    element("circle", { cx: axis(items.score[rival][aspect]), cy: "50%", r: 4 },
      element("title", {}, `${items.names[rival]}: ${signed(items.score[rival][aspect])}`)));
  const plot = element("svg", { class: `plot ${found?.verdict ?? ""}`, "aria-hidden": true },
    element("line", { class: "zero", x1: axis(0), x2: axis(0), y1: 0, y2: "100%" }), dots,
    element("line", { class: "interval", x1: axis(low), x2: axis(high), y1: "50%", y2: "50%" }),
    element("svg", { x: axis(score), y: "50%" }, element("path", { d: "M-7 0 0-7 7 0 0 7Z" })));
  const against = found ? [element("b", { class: found.verdict }, say(found.verdict)), element("small", {}, say("rank", found))] : [];
  return [
    plot,
    element("span", { class: "score" }, element("b", {}, signed(score)), element("small", {}, `${signed(low)} … ${signed(high)}`)),
    element("span", { class: "standing" }, against),
  ];
}

function evidence(place, aspect, found) {
  const said = (quotes[place] ?? []).filter(([about]) => about === aspect);
  const sides = [[-1, "complaint"], [1, "praise"]].map(([side, tone]) =>
    said.filter((quote) => quote[1] === side).map(([, , sentence, rating, month]) =>
      element("blockquote", { class: tone }, element("b", {}, say(tone)), " ", element("bdi", {}, sentence), " ",
        element("small", {}, source(rating, month)))));
  const facts = items.score ? [say("mentions", { count: whole(items.mentions[place][aspect]) })] : [];
  if (found) facts.push(say("their_mean", { mean: signed(found.mean) }));
  if (!said.length) facts.push(say("no_quotes"));
  return element("div", { class: "evidence" },
    sides.filter((side) => side.length).map((side) => element("div", {}, side)), element("p", { class: "small" }, facts.join(" ")));
}
