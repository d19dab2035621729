// A small chart for the rating and for each aspect. The aspects share one scale, so that they can be compared.

const CHART = { width: 260, height: 130, left: 42, right: 12, top: 8, bottom: 22 };

// Returns what to call with the scorecard's item.
function startTrends() {
  const { rating, corpus } = data.trends;
  const aspects = data.order.filter((aspect) => !data.general[aspect] && corpus[aspect]);
  const box = byId("own-trend");
  let place = 0;
  const ownLine = (aspect) => data.trends.items[place * data.aspects.length + aspect] ?? [];

  function draw() {
    const own = (aspect) => (box.checked ? ownLine(aspect) : []);
    const scale = extent([[0, 0, 0, 0], ...aspects.flatMap((aspect) => [...corpus[aspect], ...own(aspect)])]);
    byId("charts").replaceChildren(
      rating.length ? chart(say("mean_rating"), rating, [], extent(rating), (value) => value.toFixed(2)) : "",
      ...aspects.map((aspect) => chart(data.aspects[aspect], corpus[aspect], own(aspect), scale, signed)));
  }

  box.checked = data.focused;
  box.addEventListener("change", draw);
  draw();
  return (chosen) => {
    place = chosen;
    box.disabled = !aspects.some((aspect) => ownLine(aspect).length);
    byId("own-trend-name").textContent = say(box.disabled ? "no_own_trend" : "own_trend", { name: items.names[place] });
    draw();
  };
}

// A point is [period's number, value, low, high].
function extent(points) {
  return [Math.min(...points.map((point) => point[2])), Math.max(...points.map((point) => point[3]))];
}

function chart(title, all, own, [least, most], write) {
  const { periods } = data.trends;
  const { width, height, left, right, top, bottom } = CHART;
  const x = (when) => left + ((width - left - right) * when) / (periods.length - 1);
  const y = (value) => top + ((height - top - bottom) * (most - value)) / (most - least || 1);
  const through = (points, part) => points.map((point) => `${x(point[0])} ${y(point[part])}`).join("L");
  const told = ([when, value, low, high]) => `${periods[when]}: ${write(value)} (${range(low, high, write)})`;
  const series = (points, name) =>
    points.length > 0 && element("g", { class: name },
      element("path", { class: "band", d: `M${through(points, 3)}L${through([...points].reverse(), 2)}Z` }),
      element("path", { class: "line", d: `M${through(points, 1)}` }),
      points.map((point) => element("circle", { cx: x(point[0]), cy: y(point[1]), r: 2.5 }, element("title", {}, told(point)))));

  const clearOfEnds = Math.min(-least, most) > (most - least) / 8;
  const levels = [least, most, ...(clearOfEnds ? [0] : [])].flatMap((level) => [
    element("line", { class: level ? "grid" : "zero", x1: left, x2: width - right, y1: y(level), y2: y(level) }),
    element("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, write(level)),
  ]);
  const ends = [[0, "start"], [periods.length - 1, "end"]].map(([when, anchor]) =>
    element("text", { x: x(when), y: height - 5, "text-anchor": anchor }, periods[when]));
  const spoken = [...all, ...own].map(told).join("; ");
  return element("figure", { class: "panel" }, element("figcaption", {}, label(title)),
    element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": spoken },
      levels, ends, series(all, "all"), series(own, "own")));
}
