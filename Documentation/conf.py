# SPDX-License-Identifier: GPL-2.0
"""Sphinx settings: python3 -m sphinx Documentation build/html"""

project = "pagecachetop"
highlight_language = "none"
html_show_copyright = False
