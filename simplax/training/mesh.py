"""Places state and batches on the devices."""

from typing import Any

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from input_pipeline.batching import pad_rows
from input_pipeline.errors import InputError
from simplax.settings import MeshSettings


def make_mesh(settings: MeshSettings) -> Mesh:
    devices = jax.devices()
    size = settings.data or len(devices)
    if size > len(devices):
        raise InputError(
            f"config.mesh.data={size} does not fit the {len(devices)} device(s) here; "
            f"use {len(devices)}, or 0 for all"
        )
    # Under the default Explicit axes, an embedding look-up on a sharded batch raises.
    return jax.make_mesh((size,), ("data",), (AxisType.Auto,), devices=devices[:size])


def replicated(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def shard_batch(batch: Any, mesh: Mesh) -> Any:
    """Splits a batch by rows, after adding weightless rows until they divide."""
    rows, shards = len(jax.tree.leaves(batch)[0]), mesh.shape["data"]
    if rows % shards:
        batch = pad_rows(batch, rows + -rows % shards)
    return jax.device_put(batch, NamedSharding(mesh, PartitionSpec("data")))
