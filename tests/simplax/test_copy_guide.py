import numpy as np

from input_pipeline.encoding.vocabulary import BOS, PAD
from simplax.layers.copy_guide import NOWHERE, Trail


def test_the_trail_follows_runs_and_is_not_misled_by_a_new_full_stop():
    the, cat, which, ran, home, stop, it = range(10, 17)
    source = np.array([[PAD, the, cat, which, ran, the, home, stop]])
    trail = Trail.start(source, 1).along(
        np.array([[BOS, the, cat, stop, it, ran, the, home]]), source
    )
    assert trail.last[0].tolist() == [0, 1, 2, 7, NOWHERE, 4, 5, 6]
    assert trail.anchor[0].tolist() == [0, 1, 2, 2, 2, 2, 5, 6]
    assert np.flatnonzero(trail.used[0, -1] & (source[0] != PAD)).tolist() == [1, 2, 4, 5, 6]
