"""The options that choose terms by the number of records that have them."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

from ...errors import OptionError, brief


class DocumentLimits(NamedTuple):
    """In how many rows a term may be. An int is their number, and a float a share of all."""

    min_df: float
    max_df: float

    @classmethod
    def checked(cls, min_df: Any, max_df: Any) -> DocumentLimits:
        for option, limit in (("min_df", min_df), ("max_df", max_df)):
            if not _is_limit(limit):
                raise OptionError(
                    f"`{option}` must be a number of records from 1 up, or a share of them from "
                    f"0.0 to 1.0, not {brief(limit)}"
                )
        return cls(min_df, max_df)

    def check_range(self, n_rows: int) -> None:
        least, most = self._scaled(n_rows)
        if most < min(least, n_rows):
            limits = f"`max_df` {self.max_df} is fewer than `min_df` {self.min_df}"
            raise OptionError(f"of {n_rows:,} records, {limits}")

    def in_rows(self, n_rows: int) -> tuple[int, int]:
        least, most = self._scaled(n_rows)
        return math.ceil(min(least, n_rows + 1)), math.floor(min(most, n_rows))

    def _scaled(self, n_rows: int) -> list[float]:
        return [limit if isinstance(limit, Integral) else limit * n_rows for limit in self]


def _is_limit(limit: Any) -> bool:
    if isinstance(limit, Integral):
        return not isinstance(limit, bool) and int(limit) >= 1
    return isinstance(limit, Real) and 0 <= float(limit) <= 1
