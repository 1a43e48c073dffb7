// Taking things away from the page: SQL to the clipboard, and tables and charts to files.

// The listing as a query that runs on the user's own file.
function wholeQuery(sql, form) {
  const queries = {
    condition: `SELECT * FROM data\nWHERE ${sql}`,
    expression: `SELECT *, ${sql} AS cluster\nFROM data`,
    query: /^WITH\b/i.test(sql) ? `FROM (${sql})` : sql,
  };
  return `${SURVEY.source}\n${queries[form]};`.trimStart();
}

async function toClipboard(text) {
  // Pages served over plain HTTP, and frames, may have no clipboard but the selection's.
  const bySelection = () => {
    const [focused, holder] = [document.activeElement, make("textarea", { class: "unseen" }, text)];
    document.body.append(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    focused.focus();
    return copied;
  };
  return navigator.clipboard?.writeText(text).then(() => true, bySelection) ?? bySelection();
}

function copyButton(box) {
  const { language, form } = box.dataset;
  const [label, listing] = [`Copy ${language}`, box.querySelector("code")];
  async function click() {
    const text = language === "SQL" ? wholeQuery(listing.textContent, form) : listing.textContent;
    const copied = await toClipboard(text);
    if (!copied) {
      listing.textContent = text;
      getSelection().selectAllChildren(listing);
    }
    copy.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => {
      copy.textContent = label;
    }, 1500);
  }
  const copy = button({ "aria-live": "polite", click }, label);
  if (language === "SQL") copy.title = "Copy a whole query for DuckDB";
  box.append(copy);
}

function download(content, name) {
  const address = URL.createObjectURL(content);
  make("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}

// As in spreadsheet.py: text that a spreadsheet would run gets an apostrophe.
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const HARMLESS = /^[+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[0-9 ()./-]*)$/;

function csvOf(sheet) {
  const field = (cell) => {
    const text = cell.dataset.value ?? cell.textContent;
    const guarded = FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
    return /[",\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  };
  const lines = all("tr", sheet).map((row) => [...row.cells].map(field).join(","));
  return `\ufeff${lines.join("\n")}\n`;
}

function tableButton(sheet, place) {
  const name = sheet.dataset.name ?? `table-${place + 1}`;
  const isStored = Object.hasOwn(SURVEY.tables, name);
  const label = isStored || !sheet.dataset.name ? "Save as CSV" : "Save these rows as CSV";
  const click = () => {
    const content = isStored ? SURVEY.tables[name] : csvOf(sheet);
    download(new Blob([content], { type: "text/csv" }), `${name}.csv`);
  };
  const save = button({ class: "save", "aria-label": `${label}: ${name}`, click }, label);
  (sheet.querySelector(":scope > .note") ?? sheet).append(save);
}

async function saveChart(element, format) {
  schedule(element);
  await queue;
  const { view: drawn } = charts.get(element);
  const name = SURVEY.charts[element.dataset.chart].key ?? element.dataset.chart;
  // Away from the page, a chart needs the page's colour behind it.
  await drawn.background(getComputedStyle(document.body).backgroundColor).runAsync();
  const canvas = format === "png" && (await drawn.toCanvas(2));
  const content = canvas
    ? await new Promise((done) => canvas.toBlob(done))
    : new Blob([await drawn.toSVG()], { type: "image/svg+xml" });
  download(content, `${name}.${format}`);
}

function chartButtons(element) {
  const title = element.parentElement.firstElementChild.textContent;
  const buttons = ["SVG", "PNG"].map((format) =>
    button({
      class: "save",
      "data-label": format,
      "aria-label": `Save as ${format}: ${title}`,
      click: () => saveChart(element, format.toLowerCase()),
    }),
  );
  element.after(make("span", { class: "chart-tools" }, ...buttons));
}
