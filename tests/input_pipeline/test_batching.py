import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from input_pipeline.batching.padding import map_in_buckets
from input_pipeline.batching.plans import BatchPlan
from input_pipeline.batching.shapes import bucket_for, fitted_shapes
from input_pipeline.batching.streams import stream_batches

BUCKETS = (4, 8, 16)
LENGTHS = st.lists(st.integers(1, 40), min_size=1, max_size=30)


@given(LENGTHS, st.integers(0, 3))
def test_an_epoch_has_every_example_once_in_a_bucket_that_fits(lengths, epoch):
    shapes = {index: (bucket_for(length, BUCKETS),) for index, length in enumerate(lengths)}
    plan = BatchPlan(shapes, lambda shape: 3, seed=1)
    batches = [plan[epoch * plan.steps_per_epoch + step] for step in range(plan.steps_per_epoch)]
    assert sorted(index for _, indices in batches for index in indices) == list(range(len(lengths)))
    assert all(
        lengths[index] <= width and len(indices) <= 3
        for (width,), indices in batches
        for index in indices
    )


def test_a_stream_has_static_shapes_and_can_start_at_any_step():
    def stream(steps):
        plan = BatchPlan(
            {index: (4 + 4 * (index % 2),) for index in range(21)},
            lambda shape: 16 // shape[0],
            seed=0,
        )
        return list(
            stream_batches(plan, lambda indices, shape: np.outer(indices, np.ones(shape)), steps)
        )

    whole = stream(range(20))
    assert {batch.shape for batch in whole} == {(4, 4), (2, 8)}
    assert [batch.tolist() for batch in whole[11:]] == [
        batch.tolist() for batch in stream(range(11, 20))
    ]
    assert [batch.tolist() for batch in whole[:8]] != [batch.tolist() for batch in whole[8:16]]


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9)), min_size=1, max_size=30),
    st.integers(1, 6),
)
def test_fitted_shapes_hold_their_examples_and_are_few(lengths, count):
    shapes = fitted_shapes(dict(enumerate(lengths)), count, smallest=2)
    assert all(np.less_equal(own, shapes[index]).all() for index, own in enumerate(lengths))
    assert len(set(shapes.values())) <= count


def test_fitted_shapes_find_the_clusters():
    lengths = dict(enumerate([(5, 30), (30, 5), (5, 5)] * 10))
    assert fitted_shapes(lengths, 8, smallest=2) == lengths


@given(LENGTHS)
def test_decoding_batches_restore_the_order(lengths):
    def run(items, width, rows):
        assert max(items) <= width and len(items) <= rows
        return [-item for item in items]

    assert map_in_buckets(run, lengths, lengths, BUCKETS, [4]) == [-length for length in lengths]


def test_a_few_long_items_get_a_small_batch_and_do_not_widen_the_rest():
    def shapes(lengths):
        return map_in_buckets(
            lambda items, *shape: [shape] * len(items), lengths, lengths, BUCKETS, [2, 4]
        )

    assert shapes([16, 3, 3, 3, 3, 3]) == [(16, 2)] * 2 + [(4, 4)] * 4
    assert shapes([16, 16, 16, 3, 3]) == [(16, 4)] * 4 + [(4, 2)]
