"""Sphinx's settings for the course. No page may load anything from the network."""

import sys
from pathlib import Path

project = html_title = "manymodes"
sys.path.append(str(Path(__file__).parent))
extensions = ["myst_nb", "equations"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
# A cell may hold the kernel's commands, which are not Go.
suppress_warnings = ["misc.highlighting_failure"]

# This build of MathJax is one file, which holds its fonts and all its extensions.
mathjax_path = "tex-svg-full.js"
mathjax3_config = {"options": {"enableMenu": False}}

html_theme = "furo"
html_static_path = ["static", str(Path(sys.prefix, "lib", "mathjax", "es5", mathjax_path))]
html_css_files = ["course.css"]
html_show_copyright = False
html_copy_source = False
