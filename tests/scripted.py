"""A real `Simplifier` whose search is a script, so that nothing is compiled."""

import dataclasses
import types

from input_pipeline.encoding.subwords import SubwordCodec
from input_pipeline.settings import ControlSettings, TextSettings
from input_pipeline.text.tokens import tokenize
from simplax.config.settings import DecodeSettings, SimplifierSettings
from simplax.decoding.decoder import Candidate, Decoded
from simplax.inference.meaning.check import MeaningCheck
from simplax.inference.simplifier import Simplifier
from tests.tiny_t5 import ROWS, SUBWORDS

CODEC = SubwordCodec([(text, -3.0) for text in SUBWORDS], ROWS)
SETTINGS = SimplifierSettings(
    text=TextSettings(controls=True, levels=True, keep_marks=True),
    decode=DecodeSettings(guard=True, max_risk=0.25, controls=ControlSettings(forced=())),
)


class ScriptedModel(Simplifier):
    """Writes the next of `rounds` for each sentence it is asked about, and then only copies.

    Attributes:
        asked: Each request's level and marked words.
        read: Each request's words.
        beams: Each request's beam.
    """

    def __init__(self, *rounds, settings=SETTINGS):
        self.settings, self.check, self.annotators = settings, MeaningCheck(), []
        self.features = types.SimpleNamespace(codec=CODEC, reads=(), vocabularies={})
        self.decoder = types.SimpleNamespace(batch_sizes=lambda options: (8,))
        self.script, self.asked, self.read, self.beams = iter(rounds), [], [], []

    def sentence(self, source, **options):
        (result,) = self.rewrite(source, **options)
        return result.sentences[0]

    def _decode(self, examples, options, controls):
        found = []
        for example in examples:
            self.beams.append(options.beam)
            self.asked.append((controls.level, [example.source[at] for at in example.keep]))
            self.read.append(" ".join(example.source))
            candidates = [
                Candidate(_pieces(text, example), -1.0 - rank, complete=True)
                for rank, text in enumerate(next(self.script, [None]))
            ]
            found.append(Decoded(candidates, {}))
        yield dict(enumerate(found))


def _pieces(text, example):
    if text is None:
        return list(range(len(example.source)))
    ids = CODEC.encode_target(dataclasses.replace(example, target=tokenize(text).words))
    return CODEC.decode(ids[:-1], [], example)
