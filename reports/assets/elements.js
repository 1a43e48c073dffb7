// Text reaches the page as text nodes only, so nothing in a table can become markup.

const SURVEY = window.tablesurvey;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const button = (attributes, ...children) =>
  make("button", { type: "button", ...attributes }, ...children);

// A page that plain Quarto rendered still has empty slots, and their HTML in parts.js.
for (const slot of all("[data-part]:empty"))
  slot.outerHTML = window.tablesurveyParts[slot.dataset.part];

// Only what scrolls sideways needs a stop on the keyboard's way.
function stopIfItScrolls(box) {
  if (box.scrollWidth > box.clientWidth + 1) box.tabIndex = 0;
  else box.removeAttribute("tabindex");
}
