"""What a user can ask of one call to a model, and how that changes the model's own settings."""

import dataclasses
import os
import typing
from collections.abc import Mapping, Sequence

from input_pipeline.errors import InputError, suggest
from input_pipeline.settings import ControlName, ControlSettings, Level
from simplax.config.settings import DecodeSettings

# For a model that has not learned the levels: how far each departs from copying, beside its own.
LEVELS = {"light": 0.5, "medium": 1.0, "strong": 1.6}
RANGES = {"length": (0.3, 1.5), "reword": (0.0, 0.6), "difficulty": (0.4, 1.3)}
MAX_GRADE = 20
MAX_ALTERNATIVES = 20

_CONTROLS: dict[str, ControlName] = {
    "length": "length",
    "reword": "kept",
    "difficulty": "rarity",
    "split": "split",
}
_CUTS_BELOW = 0.85  # A shorter length needs the one learned level that drops detail.
_LOWEST = 0.3  # Models tell no lower values apart.


@dataclasses.dataclass(frozen=True)
class Options:
    """The keyword arguments of a `Simplifier`'s methods. None leaves the choice to the model.

    Attributes:
        level: How much to change: light, medium or strong.
        length: Output characters over source characters.
        reword: The share of characters to replace.
        difficulty: How rare the output's words are beside the source's.
        split: Whether to split each sentence.
        keep: Terms that must come through unchanged, as must their plurals.
        glossary: House rules: a CSV, TSV or Excel file with the columns `term` and `use`, or a
            mapping from each term to its replacement. An empty replacement protects the term.
        grade: The reading grade to reach, with the gentlest sound rewrite that does.
        alternatives: How many sound rewrites of each sentence to list, at most. A number above
            the model's beam widens the beam.
        guard: Whether the meaning check chooses among hypotheses. It gives a risk either way.
        max_risk: The highest risk, from 0 to 1, that the check lets pass.
        beam: The beam's width; 1 is greedy search.
        batch_size: How many sentences are decoded together.
        shortlist: False lets a backbone score its whole vocabulary, which is slower.
        tokenized: The papers' form: one sentence a line, lower case, tokens spaced, no guard.
    """

    level: Level | None = None
    length: float | None = None
    reword: float | None = None
    difficulty: float | None = None
    split: bool | None = None
    keep: Sequence[str] = ()
    glossary: str | os.PathLike[str] | Mapping[str, str | None] | None = None
    grade: float | None = None
    alternatives: int | None = None
    guard: bool | None = None
    max_risk: float | None = None
    beam: int | None = None
    batch_size: int | None = None
    shortlist: bool | None = None
    tokenized: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.keep, Mapping):
            raise InputError(
                "keep takes a list of terms to leave alone; to replace terms, pass the mapping "
                "as glossary="
            )
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))
        if self.level is not None and self.level not in LEVELS:
            raise InputError(f"no level is named {self.level!r}; {suggest(self.level, LEVELS)}")
        limits = {
            "max_risk": (0, 1),
            "grade": (0, MAX_GRADE),
            "alternatives": (0, MAX_ALTERNATIVES),
        }
        for name, (low, high) in {**RANGES, **limits}.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}")
        for name in ("beam", "batch_size"):
            value = getattr(self, name)
            if value is not None and value < 1:
                raise InputError(f"the {name.replace('_', ' ')} must be at least 1, not {value}")
        if not isinstance(self.alternatives, int | None):
            raise InputError(f"alternatives must be a whole number, not {self.alternatives}")
        if self.max_risk is not None and self.guard is False:
            raise InputError("max_risk is the guard's limit, so it does not go with no guard")
        if self.tokenized and (self.keep or self.guard or self.max_risk is not None):
            raise InputError(
                "the papers' tokenised form has no guard, so it cannot keep terms either"
            )
        if self.tokenized and (self.glossary is not None or self.grade is not None):
            raise InputError("the papers' tokenised form takes no glossary and no grade")

    @property
    def compares(self) -> bool:
        """Whether more than the likeliest hypothesis is needed, even with no guard."""
        vetoes = self.keep or self.glossary or self.split is False
        return bool(vetoes or self.alternatives) or self.grade is not None

    @property
    def named_controls(self) -> list[str]:
        """The numeric controls that the user set."""
        return [name for name in _CONTROLS if getattr(self, name) is not None]

    def risk_limit(self, decode: DecodeSettings) -> float | None:
        """The highest risk that may pass, or None if the check does not choose."""
        if self.max_risk is not None:
            return self.max_risk
        if self.tokenized or not (decode.guard if self.guard is None else self.guard):
            return None
        asks_for_more = self.level == "strong" or set(self.named_controls) - {"split"}
        return decode.max_risk_strong if asks_for_more else decode.max_risk

    def greedy_first(self, decode: DecodeSettings) -> bool:
        """Whether a greedy rewrite that passes the check ends the search."""
        wants_beam = self.beam or self.alternatives or self.grade is not None
        return decode.greedy_first and not wants_beam and self.risk_limit(decode) is not None

    def merit_floor(self, decode: DecodeSettings) -> float | None:
        """The least merit that a rewrite needs, or None if the user has asked for more change."""
        is_named = self.named_controls or self.max_risk is not None or self.grade is not None
        if is_named or self.level == "strong" or self.risk_limit(decode) is None:
            return None
        return decode.min_merit if decode.min_merit > -1 else None

    def controls(self, own: ControlSettings) -> ControlSettings:
        """The model's `own` settings at this level. A named control holds for every sentence."""
        is_cut = self.length is not None and self.length < _CUTS_BELOW
        level = self.level or ("strong" if is_cut else own.level)
        chosen = dataclasses.replace(scaled(own, LEVELS[self.level or "medium"]), level=level)
        if self.named_controls:
            forced = tuple(
                dict.fromkeys([*own.forced, *map(_CONTROLS.__getitem__, self.named_controls)])
            )
            chosen = dataclasses.replace(chosen, plain_tokens=0, forced=forced)
        if self.length is not None:
            chosen = dataclasses.replace(
                chosen, length=self.length, split_length=self.length, min_tokens=0
            )
        if self.reword is not None:
            chosen = dataclasses.replace(chosen, kept=1 - self.reword)
        if self.difficulty is not None:
            chosen = dataclasses.replace(chosen, rarity=self.difficulty)
        if self.split is not None:
            chosen = dataclasses.replace(chosen, split_from=int(self.split))
        return chosen

    def ladder(self, own: ControlSettings) -> list[ControlSettings]:
        """The tries for a grade: each level up to the one named, and then a split if it may."""
        levels = typing.get_args(Level)
        levels = levels[: levels.index(self.level or "strong") + 1]
        steps = [dataclasses.replace(self, level=level) for level in levels]
        if self.split is None:
            steps.append(dataclasses.replace(steps[-1], split=True))
        return [step.controls(own) for step in steps]

    def gentler(self, own: ControlSettings) -> ControlSettings:
        """For a last try: the level below, no split and less rewording, unless those were named."""
        first = self.controls(own)
        kept = first.kept if self.reword is not None else (1 + first.kept) / 2
        level: Level = "medium" if first.level == "strong" else "light"
        return dataclasses.replace(first, kept=kept, split_from=int(bool(self.split)), level=level)


def scaled(controls: ControlSettings, strength: float) -> ControlSettings:
    """Returns controls that depart `strength` times as far from copying."""

    def stretch(value: float) -> float:
        return value if strength == 1 else max(1 - strength * (1 - value), _LOWEST)

    return dataclasses.replace(
        controls,
        length=stretch(controls.length),
        kept=stretch(controls.kept),
        rarity=stretch(controls.rarity),
        split_length=stretch(min(controls.split_length, 1.0)) + max(controls.split_length - 1, 0.0),
        split_from=round(controls.split_from / strength**0.5),
    )
