project = "Orange3-Rules"
copyright = "the Orange3-Rules developers; GPL-3.0-or-later"
extensions = ["myst_parser"]
myst_heading_anchors = 3
highlight_language = "text"
html_title = project
html_copy_source = False
html_theme_options = {"page_width": "1100px", "font_family": "sans-serif"}
