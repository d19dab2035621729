// The table of items by aspect: searched, sorted, and drawn a few rows at a time.

function startTable(open) {
  const texts = everyPlace().map((place) => folded([items.names, items.ids, items.kinds].map((x) => x[place]).join(" ")));
  const scoreOf = (aspect) => (place) => (items.enough[place][aspect] ? items.score[place][aspect] : null);
  const written = (value, write) => element("td", {}, value === null ? "–" : write(value));
  const columns = [
    {
      title: say("item"),
      words: true,
      value: (place) => items.names[place],
      cell: (place) =>
        element("th", { scope: "row" },
          element("button", { click: () => open(place) }, element("bdi", {}, items.names[place])),
          element("small", {}, label(items.kinds[place]))),
    },
    { title: say("reviews"), value: (place) => items.reviews[place], cell: (place) => written(items.reviews[place], whole) },
  ];
  if (items.ratings.some((rating) => rating !== null)) {
    const cell = (place) => written(items.ratings[place], (rating) => rating.toFixed(2));
    columns.push({ title: say("rating"), value: (place) => items.ratings[place], cell });
  }
  for (const aspect of items.score ? data.order : []) {
    const cell = (place) => scoreCell(place, aspect);
    columns.push({ title: data.aspects[aspect], general: data.general[aspect], value: scoreOf(aspect), cell });
  }

  const [head, body] = [element("thead"), element("tbody")];
  const shownColumns = () => columns.filter((column) => byId("general").checked || !column.general);
  const show = paged("table", 12, (places) =>
    body.replaceChildren(...places.map((place) => element("tr", {}, shownColumns().map((column) => column.cell(place))))));
  let [sorted, direction] = [columns[1], -1];

  function compare(one, other) {
    const [a, b] = [sorted.value(one), sorted.value(other)];
    if (a === null || b === null) return (a === null) - (b === null); // last, in either direction
    return direction * (sorted.words ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  }

  function update() {
    const matches = matcher(byId("search"));
    for (const column of columns) {
      column.heading.hidden = !shownColumns().includes(column);
      column.heading.ariaSort = column !== sorted ? null : direction > 0 ? "ascending" : "descending";
    }
    show(everyPlace().filter((place) => matches(texts[place])).sort(compare));
  }

  for (const column of columns) {
    const click = () => {
      [sorted, direction] = [column, column === sorted ? -direction : column.words ? 1 : -1];
      update();
    };
    column.heading = element("th", { scope: "col" }, element("button", { click }, label(column.title)));
  }
  head.append(element("tr", {}, columns.map((column) => column.heading)));
  byId("table").append(head, body);
  byId("general").parentElement.hidden = !columns.some((column) => column.general);
  for (const id of ["search", "general"]) byId(id).addEventListener("input", update);
  update();
}

function scoreCell(place, aspect) {
  if (!items.enough[place][aspect]) return element("td", { class: "thin", title: say("too_few") }, "–");
  const [score, low, high] = [items.score, items.low, items.high].map((values) => values[place][aspect]);
  const [side, mark] = low > 0 ? ["above", "▲"] : high < 0 ? ["below", "▼"] : ["", ""];
  const strong = side && Math.abs(score) > data.spread / 2 ? " strong" : "";
  return element("td", { class: side + strong, title: range(low, high) }, signed(score), element("i", {}, mark));
}
