// Searching and sorting the variables' cards.

const ORDERS = {
  place: ["Order in the table", (card) => Number(card.dataset.place)],
  relevance: ["Relevance", (card) => -card.dataset.relevance],
  alerts: ["Alerts", (card) => -card.dataset.alerts],
  missing: ["Missing values", (card) => -card.dataset.missing],
};

function variableTools(gallery) {
  const cards = all(".variable", gallery);
  const names = new Map(
    cards.map((card) => [card, card.querySelector("h3, h4").textContent.toLowerCase()]),
  );
  const status = make("span", { role: "status" });

  function filter() {
    const wanted = search.value.trim().toLowerCase();
    for (const card of cards) card.hidden = !names.get(card).includes(wanted);
    const n = cards.filter((card) => !card.hidden).length;
    status.textContent = wanted ? `${n || "None"} of ${cards.length} variables` : "";
  }

  function sort() {
    const [, key] = ORDERS[order.value];
    gallery.append(
      ...cards.toSorted((a, b) => key(a) - key(b) || a.dataset.place - b.dataset.place),
    );
  }

  const search = make("input", {
    type: "search",
    placeholder: "Search variables",
    "aria-label": "Search variables",
    input: filter,
  });
  const useful = Object.entries(ORDERS).filter(
    ([name, [, key]]) => name === "place" || cards.some(key),
  );
  const order = make(
    "select",
    { change: sort },
    ...useful.map(([value, [label]]) => make("option", { value }, label)),
  );
  gallery.before(
    make("div", { class: "toolbar" }, search, make("label", {}, "Sort by ", order), status),
  );
  gallery.addEventListener("reveal", () => {
    search.value = "";
    filter();
  });
}
