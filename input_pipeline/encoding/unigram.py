"""SentencePiece from a list of subwords."""

from collections.abc import Callable, Container, Sequence


def unigram_tokenizer(
    subwords: Sequence[tuple[str, float]], unknown: int, special: Container[int]
) -> Callable[[str], list[int]]:
    """A tokeniser that changes no character, and gives no special token whatever the text says."""
    from sentencepiece import SentencePieceProcessor
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    model, kinds = ModelProto(), ModelProto.SentencePiece
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    for index, (text, score) in enumerate(subwords):
        kind = (
            kinds.UNKNOWN
            if index == unknown
            else kinds.CONTROL
            if index in special
            else kinds.NORMAL
        )
        model.pieces.add(piece=text, score=score, type=kind)
    return SentencePieceProcessor(model_proto=model.SerializeToString()).encode
