"""Types for numeric options."""

import math
from typing import Any

import click


class Finite(click.FloatRange):
    """click's own range lets nan and inf through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


NUMBER, POSITIVE = Finite(), Finite(0, min_open=True)
