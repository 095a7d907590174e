"""Pads sequences and batches to static shapes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from input_pipeline.batching.shapes import bucket_for

Item = TypeVar("Item")
Result = TypeVar("Result")
Batch = TypeVar("Batch")


def pad_sequences(sequences: Sequence[Sequence[int]], width: int) -> np.ndarray:
    """Returns the sequences as int32 rows, [count, width], with zeros after each."""
    padded = np.zeros((len(sequences), width), np.int32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded


def pad_rows(batch: Batch, rows: int) -> Batch:
    """Appends rows of zeros, which every model and loss treats as padding."""
    import jax  # Reading and scoring text must not import JAX.

    def pad(array: np.ndarray) -> np.ndarray:
        return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])

    return jax.tree.map(pad, batch)


class Bucketed(NamedTuple):
    """The items of one batch, by their indices, and its padded shape."""

    indices: list[int]
    width: int
    rows: int


def bucketed(
    lengths: Sequence[int], buckets: Sequence[int], sizes: Sequence[int]
) -> list[Bucketed]:
    """Sorts items into batches of similar length, the longest first.

    Args:
        lengths: The least width that holds each item.
        buckets: The widths to choose from.
        sizes: The numbers of rows to choose from, in rising order. A batch takes the least that
            holds all the items left in its bucket, or else the greatest. A lone item gets one row.
    """
    by_length = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    widths = [bucket_for(lengths[index], buckets) for index in by_length]
    batches, start = [], 0
    while start < len(lengths):
        waiting = widths[start : start + sizes[-1]].count(widths[start])
        rows = 1 if len(lengths) == 1 else next(size for size in sizes if size >= waiting)
        # Shorter items fill up a batch of longer ones, which would otherwise be padding.
        batches.append(Bucketed(by_length[start : start + rows], widths[start], rows))
        start += rows
    return batches


def map_in_buckets(
    run: Callable[[list[Item], int, int], Sequence[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    buckets: Sequence[int],
    sizes: Sequence[int],
) -> list[Result]:
    """Runs items in the batches of `bucketed`, and returns their results in the items' order.

    `run` takes some items, a padded width and a number of rows, and gives each one's result.
    """
    results: dict[int, Result] = {}
    for indices, width, rows in bucketed(lengths, buckets, sizes):
        found = run([items[index] for index in indices], width, rows)
        results.update(zip(indices, found, strict=True))
    return [results[index] for index in range(len(items))]
