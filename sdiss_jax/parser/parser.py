"""Runs a trained parser on batches of sentences."""

import functools
from collections.abc import Sequence

import jax

from input_pipeline.batching.padding import map_in_buckets, pad_rows
from input_pipeline.encoding.vocabulary import Vocabularies, Vocabulary
from input_pipeline.errors import InputError
from input_pipeline.graphs.graph import Edge, Graph
from sdiss_jax.parser.features import encode_words
from sdiss_jax.parser.model import Biaffine
from sdiss_jax.parser.settings import BiaffineSettings, ParserSettings
from simplax.compiling import jit_quickly
from simplax.config.conversion import to_settings
from simplax.decoding.sizes import batch_sizes
from simplax.runtime.params import Params
from simplax.runtime.precision import matmul_precision
from simplax.storage.model_folder import SavedModel

# Edge scores grow with the square of the length, so longer sentences go in pieces.
MAX_TOKENS = 255
_BUCKETS = (20, 32, 48, 104, 256)


class Parser:
    """A DM parser. `sdiss_jax.load_parser` gives one.

    Args:
        settings: The network's sizes.
        vocabularies: Its `words` and `edge_labels`.
        params: Its weights.
    """

    def __init__(
        self, settings: BiaffineSettings, vocabularies: Vocabularies, params: Params
    ) -> None:
        self.vocabulary = Vocabulary(vocabularies["words"])
        self.labels = tuple(vocabularies["edge_labels"])
        self.params = jax.device_put(params)
        self.model = Biaffine(settings, len(self.vocabulary), len(self.labels) + 1)
        self._predict = jit_quickly(functools.partial(self.model.apply, method=Biaffine.predict))

    @classmethod
    def load(cls, saved: SavedModel) -> "Parser":
        """Loads a parser's folder, and refuses another kind of model with an `InputError`."""
        if saved.family != ParserSettings.family:
            raise InputError(f"{saved.folder} holds a {saved.family} model, not a parser")
        settings = to_settings(ParserSettings, saved.config)
        return cls(settings.model, saved.vocabularies(), saved.params())

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        """Returns a graph for each sentence, whatever others it comes with.

        Args:
            sentences: Lists of words, spelled as `input_pipeline.text.tokens.Token.word` is.
        """
        cuts = [(words, start) for words in sentences for start in range(0, len(words), MAX_TOKENS)]
        pieces = [words[start : start + MAX_TOKENS] for words, start in cuts]
        lengths = [len(piece) + 1 for piece in pieces]
        parsed = iter(
            map_in_buckets(self._parse_batch, pieces, lengths, _BUCKETS, batch_sizes()[-1:])
        )
        return [
            Graph.join([next(parsed) for _ in range(0, len(words), MAX_TOKENS)])
            for words in sentences
        ]

    def _parse_batch(self, sentences: list[Sequence[str]], width: int, rows: int) -> list[Graph]:
        words = pad_rows(encode_words(sentences, self.vocabulary, width), rows)
        with jax.default_matmul_precision(matmul_precision("float32")):
            predicted = self._predict({"params": self.params}, words)
        edges, tops = jax.tree.map(lambda array: array.tolist(), predicted)
        graphs = []
        for forms, heads, tails, labels, top in zip(sentences, *edges, tops, strict=False):
            found = [
                Edge(head - 1, self.labels[label - 1], tail - 1)
                for head, tail, label in zip(heads, tails, labels, strict=True)
                if tail
            ]
            graphs.append(Graph(tuple(forms), tuple(sorted(found)), (top - 1,)))
        return graphs
