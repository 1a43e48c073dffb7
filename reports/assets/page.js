// The contents, links, theme and buttons; then the start of everything.

function contents() {
  const headings = all("main h1, main h2");
  const links = headings.map((heading, place) =>
    make(
      "a",
      { href: `#${heading.id || heading.parentElement.id}` },
      place ? heading.textContent : "Findings",
    ),
  );
  let marked = 0;
  const mark = () => {
    const current = Math.max(
      0,
      headings.findLastIndex((heading) => heading.getBoundingClientRect().top < innerHeight / 3),
    );
    links.forEach((link, place) =>
      place === current
        ? link.setAttribute("aria-current", "true")
        : link.removeAttribute("aria-current"),
    );
    // On a phone the contents are one line that scrolls sideways.
    if (current !== marked)
      links[current].parentElement.scrollLeft = links[current].offsetLeft - 60;
    marked = current;
  };
  addEventListener("scroll", mark, { passive: true });
  links[0].setAttribute("aria-current", "true");
  return make(
    "nav",
    { "aria-label": "Contents" },
    make("span", { class: "label" }, "Contents"),
    ...links,
  );
}

// Links are followed here, since a target may be hidden, and a notebook's frame has no address.
function follow(event) {
  const link = event.target.closest('a[href^="#"]');
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (!target) return;
  for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
  const level = target.closest("[data-level][hidden]");
  if (level) changeView({ level: Number(level.dataset.level), chosen: null });
  if (target.closest(".variable[hidden]"))
    target.dispatchEvent(new Event("reveal", { bubbles: true }));
  if (!location.href.startsWith("about:")) return;
  event.preventDefault();
  target.scrollIntoView();
}

function themeButton() {
  const other = () => (themeName() === "dark" ? "light" : "dark");
  const label = () => {
    toggle.textContent = other() === "dark" ? "Dark" : "Light";
  };
  const toggle = button({
    class: "theme",
    title: "Switch between light and dark",
    click() {
      document.documentElement.dataset.theme = other();
      label();
      redraw();
    },
  });
  systemIsDark.addEventListener("change", label);
  label();
  return toggle;
}

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) stopIfItScrolls(target);
});

// On a narrow page the side bar lies over the top, and nothing may be scrolled to behind it.
const cover = new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--bar-height", `${target.offsetHeight}px`);
});

document.title = `${document.querySelector("h1").textContent}: table survey`;
document.body.prepend(
  make(
    "aside",
    { class: "sidebar", "aria-label": "Contents and controls" },
    make("a", { class: "skip", href: "#top" }, "Skip to the findings"),
    contents(),
    classes.length ? classPicker() : "",
    tree ? clusterPicker() : "",
    themeButton(),
  ),
);
if (tree) linkCards();
linkClassCards();
view.listeners.push(() => document.body.toggleAttribute("data-lit", litTitle() !== undefined));
cover.observe(document.querySelector(".sidebar"));
changeView({});
all(".variables").forEach(variableTools);
all(".copyable").forEach(copyButton);
all(".sheet:has(tbody tr)").forEach(tableButton);
all(".chart").forEach(chartButtons);
all(".scrolls").forEach((box) => overflow.observe(box));
addEventListener("click", follow);
watchCharts();
