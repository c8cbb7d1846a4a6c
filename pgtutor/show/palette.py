"""The course's colours, from the Okabe-Ito set that colour-blind readers can tell apart."""

COPIED = "#e69f00"
GENERATED = "#56b4e9"
BLUE = "#0072b2"
GREEN = "#009e73"
RED = "#d55e00"
GREY = "#767676"
INK = "#1a1a1a"
