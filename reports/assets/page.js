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

function copyButton(box) {
  const label = `Copy ${box.dataset.language}`;
  const copy = button(
    {
      "aria-live": "polite",
      async click() {
        const listing = box.querySelector("code");
        // Pages served over plain HTTP, and frames, may have no clipboard but the selection's.
        const bySelection = () => {
          getSelection().selectAllChildren(listing);
          return document.execCommand("copy");
        };
        const copied = await (navigator.clipboard
          ?.writeText(listing.textContent)
          .then(() => true, bySelection) ?? bySelection());
        copy.textContent = copied ? "Copied" : "Selected";
        setTimeout(() => {
          copy.textContent = label;
        }, 1500);
      },
    },
    label,
  );
  box.append(copy);
}

function saveButton(sheet) {
  const { name } = sheet.dataset;
  if (!Object.hasOwn(SURVEY.tables, name)) return;
  sheet.append(
    button(
      {
        class: "save",
        "aria-label": `Save as CSV: ${name}`,
        click() {
          const address = URL.createObjectURL(
            new Blob([SURVEY.tables[name]], { type: "text/csv" }),
          );
          make("a", { href: address, download: `${name}.csv` }).click();
          URL.revokeObjectURL(address);
        },
      },
      "Save as CSV",
    ),
  );
}

// Only a table that scrolls sideways needs a stop on the keyboard's way.
const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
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
changeView({});
all(".variables").forEach(variableTools);
all(".copyable").forEach(copyButton);
all(".sheet[data-name]").forEach(saveButton);
all(".scrolls").forEach((box) => overflow.observe(box));
addEventListener("click", follow);
watchCharts();
