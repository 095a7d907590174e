"""SUC's inputs: the sentence and the words on each side of it."""

from collections.abc import Sequence

from input_pipeline.batching import pad_sequences
from input_pipeline.examples import Example, Words
from simplax.features import Features
from suc_jax.model import Inputs
from suc_jax.settings import SucSettings


class SucFeatures(Features):
    settings: SucSettings

    def inputs(self, examples: Sequence[Example], width: int) -> Inputs:
        source, rows = self.source(examples, width), [self._sides(example) for example in examples]
        if not any(words for row in rows for words in row.values()):
            return Inputs(source, {})
        length = self.settings.model.context_tokens * (2 if self.settings.model.context == "spliced" else 1)
        encoded = {side: [self.codec.encode_words(row[side]) for row in rows] for side in rows[0]}
        return Inputs(source, {side: pad_sequences(ids, length) for side, ids in encoded.items()})

    def _sides(self, example: Example) -> dict[str, Words]:
        limit, kind = self.settings.model.context_tokens, self.settings.model.context
        sides = {"before": example.before[-limit:], "after": example.after[:limit]}
        if kind == "spliced":
            return {"spliced": sides["before"] + sides["after"]}
        return {side: words for side, words in sides.items() if kind in (side, "both")}
