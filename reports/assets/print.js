// Draws the PDF's charts as SVG with the page's own Vega. Quarto runs this before it typesets.
// vl-convert could, but parses a font anew for each letter that it measures, at twice the cost.

// Helvetica's widths in thousandths of an em, which Arial and Liberation Sans share.
const LETTERS = {
  191: "'", 222: "ijl", 260: "|", 278: " !,./:;I[\\]ft·", 333: "()-`r{}", 355: '"', 389: "*",
  469: "^", 500: "Jcksvxyz", 556: "#$0123456789?L_abdeghnopqu–", 584: "+<=>~−×≤≥", 611: "FTZ",
  667: "&ABEKPSVXY", 722: "CDHNRUw", 778: "GOQ", 833: "Mm", 889: "%", 944: "W", 1015: "@",
};
const WIDTHS = new Map(
  Object.entries(LETTERS).flatMap(([width, letters]) => [...letters].map((c) => [c, +width])),
);
const BOLDER = 1.08;

// Other alphabets get an estimate: an accent takes no room, and symbols and ideographs an em.
function widthOf(letter) {
  if (/\p{M}/u.test(letter)) return 0;
  return WIDTHS.get(letter) ?? (letter >= "\u2000" ? 1000 : /\p{Lu}/u.test(letter) ? 722 : 584);
}

const canvas = {
  font: "",
  measureText(text) {
    const size = parseFloat(/[\d.]+px/.exec(this.font)) * (/bold|[6-9]00 /.test(this.font) ? BOLDER : 1);
    const letters = [...String(text).normalize("NFD")];
    return { width: (letters.reduce((sum, letter) => sum + widthOf(letter), 0) * size) / 1000 };
  },
};

// Vega-Embed wants an element to draw in. This one accepts anything, and does nothing.
const element = new Proxy(() => {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : element),
  set: () => true,
  apply: () => element,
});
globalThis.window = globalThis;
globalThis.document = {
  createElement: (tag) => (tag === "canvas" ? { getContext: () => canvas } : element),
};
(0, eval)(Deno.readTextFileSync("vega.js"));

// In a PDF each mark with an opacity is a layer of its own, and those for the pointer are unseen.
function flatten(mark) {
  mark.items = mark.items.filter((item) => item.opacity !== 0);
  for (const item of mark.items) {
    if (mark.marktype === "group") {
      item.items?.forEach(flatten);
    } else if (item.opacity != null) {
      item.fillOpacity = (item.fillOpacity ?? 1) * item.opacity;
      item.strokeOpacity = (item.strokeOpacity ?? 1) * item.opacity;
      item.opacity = undefined;
    }
  }
}

const { charts, scale } = JSON.parse(Deno.readTextFileSync("charts.json"));
const options = { renderer: "none", actions: false, defaultStyle: false, tooltip: false, logLevel: 1 };
const compiled = new Map(); // One kind at one width is compiled once.
for (const [path, { datasets, ...kind }] of Object.entries(charts)) {
  const key = JSON.stringify(kind);
  const fill = (data) => (data.name in datasets ? { ...data, values: datasets[data.name] } : data);
  const patch = (spec) => {
    compiled.set(key, spec);
    return { ...spec, data: spec.data.map(fill) };
  };
  const { view } = await vegaEmbed(element, compiled.get(key) ?? kind, { ...options, patch });
  flatten(view.scenegraph().root);
  Deno.writeTextFileSync(path, await view.toSVG(scale));
  view.finalize();
}
