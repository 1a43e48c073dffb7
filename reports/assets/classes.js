// The class of the target that is lit. Choosing one clears the lit cluster, and the reverse.

const classes = SURVEY.classes;

const chooseClass = (place) =>
  changeView({ chosenClass: place === view.chosenClass ? null : place, chosen: null });

// A chart's row takes part through a field `class_place`. Bars that can be split either way mark
// their clusters' parts as `standby`: those take the place of the classes' while a cluster is lit.
function linkClass(row) {
  if (row.standby) return { ...row, lit: row.lit && view.chosen !== null };
  if (row.classes && view.chosenClass !== null) return classOnUnit(row);
  if (row.class_place == null) return row;
  const alone = view.chosenClass !== null;
  const givesWay = row.alone != null && view.chosen !== null;
  return { ...row, alone, lit: !givesWay && (!alone || row.class_place === view.chosenClass) };
}

// A unit of the map is lit where the class is at least as common as in all rows.
function classOnUnit(unit) {
  const { title, colour, share } = classes.find(({ place }) => place === view.chosenClass);
  const here = unit.classes[view.chosenClass];
  const tip = here == null ? unit.tip : `${title}: ${percent(here)} of its rows\n${unit.tip}`;
  return { ...unit, tip, lit: here >= share, colour: here >= share ? colour : UNLIT };
}

function classPicker() {
  const choices = classes.map(({ place, title, colour }) =>
    pickerButton(title, colour, { "data-class": place, click: () => chooseClass(place) }),
  );
  const title = "Light up a class";
  return make(
    "div",
    { class: "picker", role: "group", "aria-label": title },
    make("span", { class: "label" }, title),
    make("div", { class: "choices" }, ...choices),
  );
}

function linkClassCards() {
  for (const card of all(".class[data-class]")) {
    const place = Number(card.dataset.class);
    const attributes = { class: "light", "data-class": place, click: () => chooseClass(place) };
    card.prepend(button(attributes, "Light up"));
  }
  view.listeners.push(() => {
    for (const each of all("[data-class]")) {
      const isChosen = Number(each.dataset.class) === view.chosenClass;
      if (each.matches("button")) each.setAttribute("aria-pressed", isChosen);
      else each.classList.toggle("chosen", isChosen);
    }
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && view.chosenClass !== null) changeView({ chosenClass: null });
  });
}
