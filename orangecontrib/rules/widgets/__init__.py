"""Learn, read, check and export IF-THEN rules."""

from pathlib import Path

NAME = "Rules"
DESCRIPTION = __doc__
ICON = "icons/Category.svg"
BACKGROUND = "#BFE3D0"
PRIORITY = 100

WIDGET_HELP_PATH = (((Path(__file__).parents[1] / "help" / "index.html").as_uri(), None),)
