// The level of the hierarchy on show, and the cluster that is lit in every view.

const tree = SURVEY.clusters;
const view = { level: tree?.recommended, chosen: null, chosenClass: null, listeners: [] };
const UNLIT = "#9aa3ad";

function changeView(change) {
  Object.assign(view, change);
  for (const listener of view.listeners) listener();
}

const choose = (node) =>
  changeView({ chosen: node === view.chosen ? null : node, chosenClass: null });
const isLit = (leaves) =>
  view.chosen === null || leaves.every((leaf) => tree.nodes[view.chosen].leaves.includes(leaf));

// The node of the level on show that holds all these leaves.
function holder(leaves) {
  return tree.levels[view.level].find((node) =>
    leaves.every((leaf) => tree.nodes[node].leaves.includes(leaf)),
  );
}

// A chart's row takes part in the linking through a field `leaf` or `node`. The fields that are
// set here are those that shown_clusters.py gives it for the recommended level.
function linkRow(row) {
  const leaves = row.leaf == null ? tree?.nodes[row.node]?.leaves : [row.leaf];
  if (!tree || !leaves) return row;
  const cluster = holder(leaves) ?? null;
  return {
    ...row,
    cluster,
    lit: isLit(leaves),
    colour: tree.nodes[cluster]?.colour ?? UNLIT,
    alone: view.chosen !== null,
  };
}

function levelControl() {
  const options = tree.levels.map((level, place) =>
    make(
      "option",
      { value: place },
      `${level.length} ${tree.nouns[place]}s${place === tree.recommended ? ` (${tree.why})` : ""}`,
    ),
  );
  const change = () => changeView({ level: Number(control.value), chosen: null });
  const control = make(
    "select",
    { class: "level-control", "aria-label": "Level of the hierarchy", change },
    ...options,
  );
  view.listeners.push(() => {
    control.value = view.level;
  });
  return control;
}

function clusterPicker() {
  const choices = make("div", { class: "choices" });
  let listed = null;
  view.listeners.push(() => {
    // Buttons are replaced only with the level, so that the keyboard's focus stays on them.
    if (listed !== view.level) choices.replaceChildren(...tree.levels[view.level].map(choice));
    listed = view.level;
    for (const each of choices.children)
      each.setAttribute("aria-pressed", Number(each.dataset.node) === view.chosen);
  });
  const title = `Light up a ${tree.noun}`;
  return make(
    "div",
    { class: "picker", role: "group", "aria-label": title },
    make("span", { class: "label" }, title),
    tree.levels.length > 1 ? levelControl() : "",
    choices,
  );
}

function choice(node) {
  const { colour, title } = tree.nodes[node];
  return pickerButton(title, colour, { "data-node": node, click: () => choose(node) });
}

function pickerButton(title, colour, attributes) {
  return button(
    { ...attributes, title },
    make("span", { class: "swatch", style: `background:${colour}` }),
    make("span", { class: "name" }, title),
  );
}

function linkCards() {
  for (const card of all(".cluster[data-node]")) {
    const node = Number(card.dataset.node);
    const light = button({ class: "light", click: () => choose(node) }, "Light up");
    card.prepend(light);
    view.listeners.push(() => {
      card.classList.toggle("chosen", node === view.chosen);
      light.setAttribute("aria-pressed", node === view.chosen);
    });
  }
  const levels = all("[data-level]");
  for (const part of levels) part.dataset.ready = "";
  if (tree.levels.length > 1) {
    levels
      .find((part) => !part.closest(".picture"))
      ?.before(make("div", { class: "toolbar" }, make("label", {}, "Show ", levelControl())));
  }
  view.listeners.push(() => {
    for (const part of levels) part.hidden = Number(part.dataset.level) !== view.level;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && view.chosen !== null) changeView({ chosen: null });
  });
}
