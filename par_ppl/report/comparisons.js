// The comparative sentences, filtered by word, aspect and preference.

function startComparisons() {
  const rows = data.comparisons.map(([[sentence, rating, month], place, aspect, preference]) => {
    const item = items.names[place] ?? "";
    return { sentence, item, aspect, preference, source: source(rating, month), text: folded(`${sentence} ${item}`) };
  });
  const [search, aspect, preference] = ["search", "aspect", "preference"].map((name) => byId(`comparison-${name}`));

  function offer(box, key, values, name) {
    const used = values.filter((value) => rows.some((row) => row[key] === value));
    box.append(element("option", { value: "" }, say("any")), ...used.map((value) => element("option", { value }, name(value))));
  }

  function line(row) {
    const about = [row.item, data.aspects[row.aspect], row.source].filter(Boolean);
    return element("li", {},
      element("span", {}, row.preference && element("span", { class: `tag ${row.preference}` }, say(row.preference))),
      element("div", {}, element("p", { dir: "auto" }, row.sentence),
        element("small", {}, about.flatMap((part, n) => [n ? " · " : "", element("bdi", {}, part)]))));
  }

  const show = paged("comparison", 8, (shown) => byId("comparison-list").replaceChildren(...shown.map(line)));
  function update() {
    const matches = matcher(search);
    const allows = (box, value) => box.value === "" || box.value === String(value);
    show(rows.filter((row) => matches(row.text) && allows(aspect, row.aspect) && allows(preference, row.preference)));
  }

  offer(aspect, "aspect", data.order, (number) => data.aspects[number]);
  offer(preference, "preference", ["better", "worse", "equal", "different"], say);
  for (const box of [search, aspect, preference]) box.addEventListener("input", update);
  update();
}
