"""The blend of the trials so far, by which a new trial is worth what it adds.

Each finished trial is mixed in at its best share, and never taken out. That is a rough blend, but
it costs next to nothing. The one that ships is chosen afresh in `blending.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tuneline.arrays import Array
from tuneline.execution.jobs import watched_loss
from tuneline.metrics.losses import Loss
from tuneline.search.racing import Standing, Trial

# A trial is judged at the best of these shares, and joins at the best of those.
JUDGED_SHARES = (0.25, 0.5, 1.0)
JOINING_SHARES = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)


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

    def _loss(self, trial: Trial, outputs: Array) -> float:
        pooled = trial.standing.out_of_fold.pooled
        return watched_loss(self.training_loss, pooled.truth, pooled.weights, trial.values)(outputs)

    def _best(
        self, trial: Trial, blend: Array | None, shares: Sequence[float]
    ) -> tuple[float, float]:
        """The best of the shares at the trial's last rung, and the loss with it."""
        losses = {one: self._loss(trial, _mixed(blend, trial.standing, one)) for one in shares}
        return min(losses.items(), key=lambda pair: pair[1])

    def _change(self, trial: Trial) -> float | None:
        """In the loss at the trial's last rung, or None if there is nothing to measure it by."""
        blend = self.predictions[len(trial.standings) - 1] if self.predictions else None
        if blend is None or trial.standings[-1] is None:
            return None
        return self._best(trial, blend, JUDGED_SHARES)[1] - self._loss(trial, blend)

    def is_helped_by(self, trial: Trial) -> bool:
        return (self._change(trial) or 0) < 0

    def loss_with(self, trial: Trial) -> float:
        """On all the rungs: for a dropped trial, as if the rest would go as those that it ran."""
        if (change := self._change(trial)) is None:
            return self._loss(trial, trial.standing.predictions)
        return self.loss + change

    def joined_by(self, trial: Trial) -> "RunningBlend":
        before = self.predictions or [None] * len(trial.standings)
        share, loss = self._best(trial, before[-1], JOINING_SHARES if self.predictions else [1.0])
        if not share:
            return self
        pairs = zip(before, trial.standings, strict=True)
        predictions = [_mixed(blend, one, share) if one else None for blend, one in pairs]
        shares = {name: one * (1 - share) for name, one in self.family_shares.items()}
        shares[trial.family.name] = shares.get(trial.family.name, 0) + share
        return RunningBlend(self.training_loss, predictions, loss, shares)
