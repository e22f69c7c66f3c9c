"""The blend of the trials so far, by which a new trial is worth what it adds.

Each finished trial is mixed in at its best share, and never taken out. That is a rough blend, but
it costs next to nothing. The one that ships is chosen afresh in `blending.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tuneline.arrays import Array
from tuneline.metrics.losses import Loss, with_class_weight
from tuneline.search.racing import NOISE_SLICES, Standing, Trial

# A trial is judged at the best of these shares, and joins at the best of those.
JUDGED_SHARES = (0.25, 0.5, 1.0)
JOINING_SHARES = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Effect:
    """What mixing a trial in does to the blend's loss. Below 0 it helps."""

    change: float
    standard_error: float


def _mixed(blend: Array | None, standing: Standing, share: float) -> Array:
    if blend is None:
        return standing.predictions
    return (1 - share) * blend + share * standing.predictions


@dataclass(frozen=True)
class RunningBlend:
    training_loss: Loss
    # By rung. None stands for one at which the objective is still undefined.
    predictions: Sequence[Array | None] = ()
    loss: float = 0.0
    family_shares: Mapping[str, float] = field(default_factory=dict)

    def _row_losses(self, trial: Trial, standing: Standing, outputs: Array) -> Array:
        """Weighted, so that their plain mean is the loss."""
        pooled = standing.out_of_fold.pooled
        weights = with_class_weight(pooled.truth, pooled.weights, trial.values.get("class_weight"))
        losses = self.training_loss.of(pooled.truth, outputs)
        return losses if weights is None else losses * weights / weights.mean()

    def _best(
        self, trial: Trial, blend: Array | None, shares: Sequence[float]
    ) -> tuple[float, Array]:
        """The best of the shares at the trial's last rung, and the rows' losses with it."""
        standing = trial.standing
        losses = {
            one: self._row_losses(trial, standing, _mixed(blend, standing, one)) for one in shares
        }
        share = min(shares, key=lambda one: losses[one].mean())
        return share, losses[share]

    def effect(self, trial: Trial) -> Effect | None:
        """At the trial's last rung, or None if there is nothing to measure it by."""
        blend = next(iter(self.predictions[len(trial.standings) - 1 :]), None)
        if blend is None or trial.standings[-1] is None or len(blend) < NOISE_SLICES:
            return None
        changes = self._best(trial, blend, JUDGED_SHARES)[1]
        changes = changes - self._row_losses(trial, trial.standing, blend)
        return Effect(float(changes.mean()), float(changes.std() / np.sqrt(len(changes))))

    def loss_with(self, trial: Trial) -> float:
        """On all the rungs: for a dropped trial, as if the rest would go as those that it ran."""
        if effect := self.effect(trial):
            return self.loss + effect.change
        return float(self._best(trial, None, [1.0])[1].mean())

    def joined_by(self, trial: Trial) -> "RunningBlend":
        before = self.predictions or [None] * len(trial.standings)
        share, losses = self._best(trial, before[-1], JOINING_SHARES if self.predictions else [1.0])
        if not share:
            return self
        pairs = zip(before, trial.standings, strict=True)
        predictions = [_mixed(blend, one, share) if one else None for blend, one in pairs]
        shares = {name: one * (1 - share) for name, one in self.family_shares.items()}
        shares[trial.family.name] = shares.get(trial.family.name, 0) + share
        return RunningBlend(self.training_loss, predictions, float(losses.mean()), shares)
