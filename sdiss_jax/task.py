"""Trains SDISS."""

from jaxtyping import Array, Float

from sdiss_jax.loss import sdiss_loss
from simplax.layers.pointer import Prediction
from simplax.training.simplifier_task import Batch, SimplifierTask


class SdissTask(SimplifierTask):
    def objective(self, prediction: Prediction, batch: Batch) -> Float[Array, ""]:
        return sdiss_loss(prediction, batch.inputs.source.copy_ids, batch.targets, self.settings.loss)
