"""Writing users' names into a CSV so that a spreadsheet does not run them, and reading them back."""

import re

# A name that has apostrophes before its sign gets one more, so that taking one away always restores it.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def as_text(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) and not re.fullmatch(r"-\d+", name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def as_cell(name: str) -> str:
    """Return `as_text`, quoted if it holds anything at which some spreadsheet would split it."""
    text = as_text(name)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text
