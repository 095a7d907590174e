"""The edits that turn one sentence into another."""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Edit(NamedTuple):
    """One run of changed words, with the source's words on each side. All are in lower case."""

    left: list[str]
    removed: list[str]
    added: list[str]
    right: list[str]

    @property
    def swap(self) -> str:
        """The edit as a model's vocabulary lists it, such as "purchased → bought"."""
        return swap_name(self.removed, self.added)


def swap_name(removed: Sequence[str], added: Sequence[str]) -> str:
    """Two runs of words as one text, in lower case."""
    return f"{' '.join(removed)} → {' '.join(added)}".lower()


def changed_spans(source: Sequence[str], output: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """Yields each span of `source` that differs in more than case, and what `output` has there."""
    before, after = ([word.lower() for word in side] for side in (source, output))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag != "equal":
            yield slice(start, end), slice(first, last)


def find_edits(source: Sequence[str], output: Sequence[str]) -> Iterator[Edit]:
    """Yields the edits from `source` to `output`, in order."""
    before, after = ([word.lower() for word in side] for side in (source, output))
    for old, new in changed_spans(before, after):
        yield Edit(before[: old.start], before[old], after[new], before[old.stop :])
