"""How counts become scores."""

from dataclasses import dataclass
from typing import Literal, get_args

from hemalum.errors import UsageError

Category = Literal["er", "ki67-breast", "ki67-net"]


@dataclass(frozen=True, kw_only=True)
class ScoreSettings:
    category: Category | None = None
    """Also give the index's band: the ASCO/CAP category of ER, or the Ki-67 band of breast (5 and
    30%) or neuroendocrine (3 and 20%) tumours."""

    moderate: float = 0.4
    """A positive nucleus is 2+ from this mean DAB optical density up."""

    strong: float = 0.6
    """A positive nucleus is 3+ from this mean DAB optical density up."""

    def __post_init__(self) -> None:
        if self.category not in (None, *get_args(Category)):
            choices = ", ".join(get_args(Category))
            raise UsageError(f"--category is {self.category!r}, but must be one of {choices}.")
        if not 0 < self.moderate <= self.strong:
            raise UsageError(
                f"--moderate ({self.moderate}) must lie between 0 and --strong ({self.strong})."
            )
