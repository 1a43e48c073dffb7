#let ink = rgb("#1c2430")
#let muted = rgb("#566170")
#let faint = rgb("#dde2e8")
#let wash = rgb("#f3f5f8")
#let accent = rgb("#1f5fb8")
#let warning = rgb("#9a4a00")

// A long run without spaces may break anywhere, so that it stays inside its cell.
#let long-run = regex("[^\s]{22,}") // Compiling it for each text would double Typst's time.
#let words(value) = if not value.contains(long-run) { value } else {
  show long-run: run => run.text.clusters().chunks(4).map(part => box(part.join())).join()
  value
}
#let mono(body) = text(font: "DejaVu Sans Mono", size: 0.88em, body)
#let name(value) = mono(words(value))
#let refer(target, body) = context if query(target).len() == 1 { link(target, body) } else { body }
#let swatch(colour) = box(width: 0.75em, height: 0.75em, radius: 2pt, fill: rgb(colour)) + h(0.4em)
#let tag(label, tone) = box(
  fill: if tone == "warning" { rgb("#fdeedd") } else { wash },
  inset: (x: 3pt), outset: (y: 2pt), radius: 2pt,
  text(size: 0.8em, weight: "bold", fill: if tone == "warning" { warning } else { muted }, label),
)
#let prose(tone, body) = block(
  if tone == "note" { text(size: 0.88em, fill: muted, body) }
  else if tone == "warning" { text(fill: warning, body) }
  else { body },
)
#let entries(items) = list(..items)
#let facts(pairs) = block(par(leading: 0.8em, pairs.map(((label, value)) => box(stack(
  spacing: 3pt, text(size: 0.75em, fill: muted, label), text(weight: "bold", words(value)),
))).join(h(1.5em, weak: true))))
#let listing(value) = block(fill: wash, inset: 6pt, radius: 3pt, width: 100%, name(value))
#let unfolded(summary) = block(sticky: true, above: 1.3em, strong(summary))
#let beside(n, cells) = block(above: 1.4em, grid(columns: (1fr,) * n, gutter: 14pt, ..cells))
#let card(breakable: true, body) = block(width: 100%, breakable: breakable, above: 1.6em, {
  block(sticky: true, below: 0pt, line(length: 100%, stroke: 0.6pt + faint))
  show heading: set block(above: 0.9em)
  body
})

#let chart(title, path, caption) = block(breakable: false, width: 100%, above: 1.4em, {
  set block(spacing: 0.55em)
  block(text(size: 0.92em, weight: "bold", words(title)))
  block(image(path))
  prose("note", caption)
})

#let sparkline(heights) = box(height: 8pt, stack(dir: ltr, spacing: 0.3pt, ..heights.map(height => align(
  bottom, rect(width: 48pt / calc.max(heights.len(), 8), height: 8pt * height, fill: accent.lighten(30%)),
))))

#let heat(level, body) = table.cell(
  fill: rgb(if level > 0 { "#e8832a" } else { "#3b8fe0" }).lighten(100% - 60% * calc.abs(level)),
  body,
)
#let sheet(sides, widths, cells) = block(breakable: cells.len() > 13 * sides.len(), above: 1.2em, {
  set text(size: 0.86em)
  table(
    columns: widths,
    align: (x, _) => sides.at(x) + top,
    inset: (x: 5pt, y: 3.2pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.4pt + faint }),
    table.header(..cells.slice(0, sides.len()).map(cell => text(fill: muted, weight: "bold", cell))),
    ..cells.slice(sides.len()),
  )
})

#let contents() = {
  block(above: 1.5em, sticky: true, strong[Contents])
  outline(title: none, depth: 1)
}

// What the page folds is set aside where it stands, and printed at the end.
#let folded(summary, depth, body) = {
  context {
    let place = query(selector(<folded>).before(here())).len()
    let target = query(<appended>).at(place, default: none)
    let page = if target == none [] else { link(target.location())[page #target.location().page()] }
    prose("note")[#words(summary): #page]
  }
  [#metadata((summary: summary, depth: depth, body: body)) <folded>]
}
#let appendix() = context {
  let entries = query(<folded>)
  if entries.len() > 0 { heading(level: 1)[Appendix] }
  for entry in entries {
    let earlier = query(selector(heading).before(entry.location()))
    let owners = earlier.filter(each => each.level < entry.value.depth)
    let owner = if owners.len() > 0 [#owners.last().body: ]
    heading(level: 2)[#owner#words(entry.value.summary)]
    [#metadata(none) <appended>]
    entry.value.body
  }
}

#let top-title(body) = block(text(size: 21pt, weight: "bold", body))
#let survey(body) = {
  set text(
    font: ("Helvetica Neue", "Segoe UI", "Liberation Sans", "Arial", "DejaVu Sans"),
    size: 9pt, fill: ink, hyphenate: false, ligatures: false,
  )
  set par(justify: false, leading: 0.6em, spacing: 0.95em)
  set smartquote(enabled: false)
  show heading.where(level: 1): set text(size: 15pt)
  show heading.where(level: 1): set block(above: 1.7em, below: 0.8em)
  show heading.where(level: 2): set text(size: 11pt)
  show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)
  set list(spacing: 0.85em, marker: text(fill: muted)[•])
  show list: set par(spacing: 0.85em)
  body
  appendix()
}
