"""A model's card, for a person at a terminal."""

from collections.abc import Iterable

from rich.table import Table

from condyle.cli.terminal import console
from condyle_models.runtime.card import Card, Comparison, Figure


def show_card(card: Card) -> None:
    console.print(f"{card.name} {card.version}: {card.evidence}", style="bold")
    console.print(f"{card.architecture}\nLicence: {card.licence}\nMethod: {card.method}")
    show_figures(card.figures)
    show_comparison(card.comparison)
    for source in card.trained_on:
        console.print(f"Trained on {source.name} ({source.licence}): {source.credit}")
    for gap in card.untested:
        console.print(f"Not tested: {gap}")


def show_figures(figures: Iterable[Figure]) -> None:
    table = Table("Figure", "Value", "95% interval", "n", "Data", "Release gate")
    for figure in figures:
        interval = "{:.3f} to {:.3f}".format(*figure.interval) if figure.interval else ""
        cells = (
            f"{figure.value:.3f}".removesuffix(".000"),
            interval,
            str(figure.n),
            figure.data,
            _gate(figure),
        )
        table.add_row(figure.name, *cells)
    console.print(table)


def show_comparison(comparison: Comparison | None) -> None:
    if comparison:
        verdict = "Worse" if comparison.worse else "No worse"
        console.print(f"{verdict} than the model in use: {comparison}.")


def _gate(figure: Figure) -> str:
    if not figure.gates:
        return ""
    bound = f">= {figure.at_least:g}" if figure.at_least is not None else f"<= {figure.at_most:g}"
    otherwise = "MISSED" if figure.data == "real" else "NOT REAL"
    return f"{bound}: {'passed' if figure.passes else otherwise}"
