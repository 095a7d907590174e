"""Groups examples by length, so that a few static shapes serve every batch."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from input_pipeline.shapes import Shape, bucket_for

Item = TypeVar("Item")
Result = TypeVar("Result")
Batch = TypeVar("Batch")

# From a batch's size to the rows that this host builds. Rows past the last example are padding.
OwnRows = Callable[[int], Sequence[int]]


def chunked(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def pad_sequences(sequences: Sequence[Sequence[int]], width: int) -> np.ndarray:
    padded = np.zeros((len(sequences), width), np.int32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded


def pad_rows(batch: Batch, rows: int) -> Batch:
    """Appends rows of zeros, which every model and loss treats as padding."""
    import jax

    def pad(array: np.ndarray) -> np.ndarray:
        return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])

    return jax.tree.map(pad, batch)


def map_in_buckets(
    run: Callable[[list[Item], int, int], Sequence[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    buckets: Sequence[int],
    batch_size: int,
    small_batch: int = 0,
) -> list[Result]:
    """Calls `run(items, width, rows)` on batches of similar length; returns results in the items' order.

    `rows` is 1 for a lone item and otherwise `batch_size`, so a bucket compiles at most twice. With
    `small_batch`, that many rows serve where no more items need the bucket.
    """
    results: dict[int, Result] = {}
    by_length = sorted(range(len(items)), key=lengths.__getitem__, reverse=True)
    widths = [bucket_for(lengths[index], buckets) for index in by_length]
    while (start := len(results)) < len(items):
        are_few = widths[start : start + small_batch + 1].count(widths[start]) <= small_batch
        rows = 1 if len(items) == 1 else small_batch if are_few else batch_size
        # Shorter items fill up a batch of longer ones, which would otherwise be padding.
        batch = by_length[start : start + rows]
        results.update(zip(batch, run([items[index] for index in batch], widths[start], rows), strict=True))
    return [results[index] for index in range(len(items))]


class BatchPlan:
    """Says which examples make up the batch of each training step.

    The plan is a pure function of the seed and the step. The step is therefore all that a checkpoint
    needs to restore the data position, and every host picks the same shape without being told.
    """

    def __init__(self, shapes: dict[int, Shape], rows: Callable[[Shape], int], seed: int) -> None:
        """`shapes` maps an example's index to its padded shape; `rows` gives a shape's batch size."""
        self._members: dict[Shape, list[int]] = {}
        for index, shape in sorted(shapes.items()):
            self._members.setdefault(shape, []).append(index)
        self.rows = rows
        self._seed = seed
        self._epoch = functools.lru_cache(maxsize=2)(self._shuffle)
        self.steps_per_epoch = len(self._epoch(0))

    def __getitem__(self, step: int) -> tuple[Shape, list[int]]:
        """The shape and the examples' indices."""
        epoch, offset = divmod(step, self.steps_per_epoch)
        return self._epoch(epoch)[offset]

    def _shuffle(self, epoch: int) -> list[tuple[Shape, list[int]]]:
        rng = np.random.default_rng([self._seed, epoch])
        batches = [
            (shape, indices)
            for shape, members in sorted(self._members.items())
            for indices in chunked(rng.permutation(members).tolist(), self.rows(shape))
        ]
        return [batches[index] for index in rng.permutation(len(batches))]


def remembering(collate: Callable[[list[int], Shape], Batch]) -> Callable[[list[int], Shape], Batch]:
    """`collate`, encoding each example once. Later epochs only gather rows, which keeps up with a GPU.

    An example must always come at the same shape, as it does in a `BatchPlan`.
    """
    import jax

    known: dict[int, tuple[Batch, int]] = {}  # The batch that an example first came in, and its row.

    def collate_once(indices: list[int], shape: Shape) -> Batch:
        if new := [index for index in indices if index not in known]:
            batch = collate(new, shape)
            known.update((index, (batch, row)) for row, index in enumerate(new))
        batches, rows = zip(*(known[index] for index in indices), strict=True)
        return jax.tree.map(
            lambda *arrays: np.array([array[row] for array, row in zip(arrays, rows, strict=True)]), *batches
        )

    return collate_once


def stream_batches(
    plan: BatchPlan, collate: Callable[[list[int], Shape], Batch], steps: range, own_rows: OwnRows = range
) -> Iterator[Batch]:
    """Builds the batches of `steps` ahead of time, through Grain. `collate` takes indices and a shape."""
    import grain
    import jax

    def build(step: int) -> Batch:
        shape, indices = plan[step]
        rows = own_rows(plan.rows(shape))
        own = [indices[row] for row in rows if row < len(indices)]
        batch = collate(own or indices[:1], shape)  # A host with only padding still needs the shapes.
        return pad_rows(jax.tree.map(lambda array: array[: len(own)], batch), len(rows))

    options = grain.ReadOptions(num_threads=1, prefetch_buffer_size=8)
    yield from grain.MapDataset.range(steps.start, steps.stop).map(build).to_iter_dataset(options)
