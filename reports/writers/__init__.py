"""A document's blocks as Markdown, HTML, Typst and CSV, with users' text kept inert in each."""
