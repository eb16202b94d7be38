"""The manual as a site. From the checkout's root: sphinx-build -W -c docs . build/site."""

project = html_title = "redistill"
extensions = ["myst_parser"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "reproductions/**"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = False
smartquotes = False  # It would turn a flag's two hyphens into a dash.
