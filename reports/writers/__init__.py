"""A document's blocks as Markdown, HTML and Typst, with users' text kept inert in each."""
