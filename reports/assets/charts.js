// Charts are drawn as they come near the screen, and again when what they show has changed.

const NEAR = "400px";
const ERRORS_ONLY = 1;
const charts = new Map(); // by element: { view, near, stale }
const tooltip = make("div", { class: "tooltip", role: "tooltip", hidden: "" });
const compiled = new Map();
let queue = Promise.resolve();

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const themeName = () =>
  document.documentElement.dataset.theme ?? (systemIsDark.matches ? "dark" : "light");

// Rows are stored by column, and a column that several charts share is stored once.
function rowsOf(fields) {
  const columns = Object.entries(fields).map(([field, place]) => [field, SURVEY.columns[place]]);
  return Array.from(columns[0]?.[1] ?? [], (_, i) =>
    Object.fromEntries(columns.map(([field, values]) => [field, values[i]])),
  );
}

function sourceOf(kind, width) {
  const spec = structuredClone(SURVEY.kinds[kind]);
  const { config, params } = SURVEY.themes[themeName()];
  const size = spec.width === "container" ? { width } : {};
  return {
    ...spec,
    ...size,
    config: { ...config, ...spec.config },
    params: [...(spec.params ?? []), ...params],
  };
}

async function draw(element) {
  const state = charts.get(element);
  if (!state.stale || !element.clientWidth) return;
  state.stale = false;
  const { kind, data, min_width = 0 } = SURVEY.charts[element.dataset.chart];
  const width = Math.max(element.clientWidth, min_width);
  const rows = new Map(
    Object.entries(data).map(([name, fields]) => [name, rowsOf(fields).map(linkRow).map(linkClass)]),
  );
  if (element.closest(".variable") && rows.has("parts")) relabel(element, rows);
  // One kind at one width is compiled once, however many variables it draws.
  const key = [kind, width, themeName()].join();
  const fill = (source) =>
    rows.has(source.name) ? { ...source, values: rows.get(source.name) } : source;
  const patch = (spec) => {
    compiled.set(key, spec);
    const fitted =
      SURVEY.kinds[kind].width === "container"
        ? { autosize: { type: "fit-x", contains: "padding" } }
        : {};
    return { ...spec, ...fitted, data: spec.data.map(fill) };
  };
  if (state.view) element.style.minHeight = `${element.clientHeight}px`;
  state.view?.finalize();
  const options = {
    patch,
    tooltip: showTooltip,
    renderer: "svg",
    actions: false,
    defaultStyle: false,
    logLevel: ERRORS_ONLY,
  };
  state.view = (await vegaEmbed(element, compiled.get(key) ?? sourceOf(kind, width), options)).view;
  state.view.addEventListener("click", (_, item) => {
    if (tree?.nodes[item?.datum?.cluster]) choose(item.datum.cluster);
    // The bars keep no field of a part but `cluster`, which for a class reads "class 2".
    const place = item?.datum?.class_place ?? /^class (\d+)$/.exec(item?.datum?.cluster)?.[1];
    if (classes.some((each) => each.place === Number(place))) chooseClass(Number(place));
  });
  // A screen reader gets the title and the caption, not thousands of marks.
  element.setAttribute("role", "img");
  element.setAttribute("aria-label", `Chart: ${element.parentElement.firstElementChild.textContent}`);
  element.removeAttribute("aria-roledescription");
  element.querySelector("svg").setAttribute("aria-hidden", "true");
  element.style.minHeight = "";
  element.classList.toggle("wide", element.querySelector("svg").clientWidth > element.clientWidth);
  stopIfItScrolls(element);
  if (!state.stale) element.dataset.drawn = "";
}

function schedule(element) {
  queue = queue
    .then(() => draw(element))
    .catch(reportError)
    .then(() => new Promise((next) => setTimeout(next)));
}

function redraw(affected = () => true) {
  for (const [element, state] of charts) {
    if (!affected(element, state)) continue;
    state.stale = true;
    delete element.dataset.drawn;
    if (state.near) schedule(element);
  }
}

function isLinked(element) {
  return Object.values(SURVEY.charts[element.dataset.chart].data).some(
    (fields) => ["leaf", "node", "class_place", "classes"].some((field) => field in fields),
  );
}

function showTooltip(_, event, item, value) {
  tooltip.hidden = value == null || value === "";
  if (tooltip.hidden) return;
  const lines =
    typeof value === "object"
      ? Object.entries(value).map(([key, each]) => `${key}: ${each}`)
      : [value];
  const cluster = item.datum?.node == null ? tree?.nodes[item.datum?.cluster]?.title : null;
  tooltip.textContent = [cluster, ...lines].filter((line) => line != null).join("\n");
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
}

function watchCharts() {
  // A card that is off screen skips its layout, so the card is watched in place of its charts.
  const holders = Map.groupBy(all(".chart"), (element) => element.closest(".variable") ?? element);
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        for (const element of holders.get(target)) {
          charts.get(element).near = isIntersecting;
          if (isIntersecting) schedule(element);
        }
      }
    },
    { rootMargin: NEAR },
  );
  for (const [watched, elements] of holders) {
    for (const element of elements) charts.set(element, { stale: true });
    observer.observe(watched);
  }
  all(".picture .chart").forEach(schedule); // without waiting a frame for the observer
  document.querySelector("main").append(tooltip);
  view.listeners.push(() => redraw((element) => isLinked(element) || element.closest(".variable")));
  systemIsDark.addEventListener("change", () => redraw());
  addEventListener(
    "scroll",
    () => {
      tooltip.hidden = true;
    },
    { passive: true },
  );
  let pageWidth = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== pageWidth) redraw();
    pageWidth = innerWidth;
  });
  addEventListener("beforeprint", () => {
    for (const folded of all("details")) folded.open = true;
    for (const element of charts.keys()) draw(element);
  });
}
