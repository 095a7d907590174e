import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from input_pipeline.batching import BatchPlan, map_in_buckets, stream_batches

BUCKETS = (4, 8, 16)
LENGTHS = st.lists(st.integers(1, 40), min_size=1, max_size=30)


@given(LENGTHS, st.integers(0, 3))
def test_an_epoch_has_every_example_once_in_a_bucket_that_fits(lengths, epoch):
    plan = BatchPlan(dict(enumerate(lengths)), BUCKETS, lambda width: 3, seed=1)
    batches = [plan[epoch * plan.steps_per_epoch + step] for step in range(plan.steps_per_epoch)]
    assert sorted(index for _, indices in batches for index in indices) == list(range(len(lengths)))
    assert all(
        lengths[index] <= width and len(indices) <= 3 for width, indices in batches for index in indices
    )


def test_a_stream_has_static_shapes_and_can_start_at_any_step():
    def stream(steps):
        plan = BatchPlan(
            {index: 1 + index % 8 for index in range(21)}, BUCKETS, lambda width: 16 // width, seed=0
        )
        return list(stream_batches(plan, lambda indices, width: np.outer(indices, np.ones(width)), steps))

    whole = stream(range(20))
    assert {batch.shape for batch in whole} == {(4, 4), (2, 8)}
    assert [batch.tolist() for batch in whole[11:]] == [batch.tolist() for batch in stream(range(11, 20))]
    assert [batch.tolist() for batch in whole[:8]] != [batch.tolist() for batch in whole[8:16]]


@given(LENGTHS)
def test_decoding_batches_restore_the_order(lengths):
    def run(items, width, rows):
        assert max(items) <= width and len(items) <= rows
        return [-item for item in items]

    assert map_in_buckets(run, lengths, lengths, BUCKETS, 4) == [-length for length in lengths]
