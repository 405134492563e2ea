"""The Markdown tables that the studies print."""


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*headings: str) -> None:
    """The first column names the rows, and the others hold figures."""
    row(*headings)
    row("---", *["--:"] * (len(headings) - 1))
