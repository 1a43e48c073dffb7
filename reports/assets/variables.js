// The variables' cards: their labels while a group is lit, and searching and sorting them.

// These two write figures as text.py does.
function count(n) {
  const digits = n >= 100 || Number.isInteger(n) ? "maximumFractionDigits" : "maximumSignificantDigits";
  return n.toLocaleString("en", { [digits]: digits === "maximumFractionDigits" ? 0 : 3 });
}

function percent(share) {
  if (share > 0 && share < 0.001) return "< 0.1%";
  if (share > 0.999 && share < 1 - 1e-12) return "> 99.9%";
  const isFine = (share > 0 && share < 0.095) || (share > 0.99 && share <= 0.999);
  return `${(100 * share).toFixed(isFine ? 1 : 0)}%`;
}

const litTitle = () =>
  tree?.nodes[view.chosen]?.title ?? classes.find(({ place }) => place === view.chosenClass)?.title;

// Gives the bars the figures of the lit group, and says above them whose they are.
function relabel(element, rows) {
  element.parentElement.querySelector(".whose")?.remove();
  if (litTitle() === undefined) return;
  const lit = rows.get("parts").filter((part) => part.lit && part.alone);
  const bars = rows.get("bars");
  const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
  const counts = bars.map((bar) => sum(lit.map((part) => bar.counts[part.place])));
  const total = sum(counts);
  let whose = "All rows";
  if (lit.length) {
    whose = `${litTitle()}: ${count(total)} ${total === 1 ? "row" : "rows"}`;
    if (rows.has("ticks")) whose += " with a value";
    bars.forEach((bar, i) => {
      bar.figure = `${count(counts[i])} (${percent(total && counts[i] / total)})`;
    });
  }
  element.before(make("p", { class: "whose" }, whose));
}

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

  let nOpen = Number(gallery.dataset.open);
  const more = button({ class: "more", click: showAll }, `Show all ${cards.length} variables`);

  function showAll() {
    const next = all(".variable", gallery)[nOpen];
    const hadFocus = document.activeElement === more;
    nOpen = Infinity;
    search.value = "";
    filter();
    if (!hadFocus) return;
    next.tabIndex = -1;
    next.focus();
  }

  function filter() {
    const wanted = search.value.trim().toLowerCase();
    all(".variable", gallery).forEach((card, place) => {
      card.hidden = wanted ? !names.get(card).includes(wanted) : place >= nOpen;
    });
    more.hidden = wanted !== "" || nOpen >= cards.length;
    const n = cards.filter((card) => !card.hidden).length;
    status.textContent = wanted ? `${n || "None"} of ${cards.length} variables` : "";
  }

  function sort() {
    const [, key] = ORDERS[order.value];
    gallery.append(
      ...cards.toSorted((a, b) => key(a) - key(b) || a.dataset.place - b.dataset.place),
    );
    filter();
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
  gallery.after(more);
  gallery.addEventListener("reveal", showAll);
  addEventListener("beforeprint", showAll);
  filter();
}
