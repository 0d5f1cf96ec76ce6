"""From a text as users hold it to the characters and figures that count."""
