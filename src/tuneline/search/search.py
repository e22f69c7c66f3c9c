"""The search loop.

Trial n is proposed when trial n - in_flight has been heard, and no later one. Its rivals are fixed
then too. So the order in which workers finish changes nothing, and no core waits for a batch.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from tuneline.errors import TunelineError
from tuneline.execution.jobs import FitResult, Job
from tuneline.execution.stopping import earliest_step
from tuneline.execution.workers import Workers
from tuneline.families.space import Hyperparameters
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import UndefinedError
from tuneline.search.proposals import Contender, most_promising
from tuneline.search.racing import Judge, Trial
from tuneline.search.running_blend import RunningBlend

# The first trials are the most varied, and so the most use to a blend. Of the later ones that
# added to it, the last few are kept, so that a long search's memory levels off.
EARLY_TRIALS, LATER_TRIALS = 16, 48


class Search:
    def __init__(
        self,
        workers: Workers,
        contenders: Sequence[Contender],
        objective: Objective,
        seed: int,
        for_blend: bool,
    ) -> None:
        """With `for_blend`, a trial is worth what it adds to the others, and else its own score."""
        self._workers, self.objective, self.seed = workers, objective, seed
        self.rows = workers.rows
        self._judge = Judge(self.rows, objective)
        self.validated = self._judge.validated[-1]
        self.contenders = {contender.family.name: contender for contender in contenders}
        self._open = list(contenders)
        self._running: dict[Future[FitResult], tuple[Trial, int]] = {}
        self.trials: list[Trial] = []
        self.leader: Trial | None = None
        self._for_blend, self._blend = for_blend, RunningBlend(objective.loss)
        # Each unheard trial is judged by the blend as it was when the trial was proposed.
        self._blend_before: dict[Trial, RunningBlend] = {}
        self._helpful: deque[Trial] = deque(maxlen=LATER_TRIALS)
        self._kept: list[Trial] = []

    def run(self, trials: int, in_flight: int, heard: Callable[[Trial], None]) -> Trial:
        """Search, and return the best trial."""
        flying: deque[Trial] = deque()
        while True:
            while (
                len(flying) < in_flight and len(self.trials) < trials and (new := self._propose())
            ):
                flying.append(new)
            if not flying:
                break
            for trial in flying:
                self._advance(trial)
            if flying[0].state == "running":
                self._collect()
            else:
                self._hear(flying[0])
                heard(flying.popleft())
        if self.leader is None:
            raise TunelineError(
                f"Every trial failed. The first one's reason: {self.trials[0].reason}"
            )
        return self.leader

    @property
    def remembered(self) -> list[Trial]:
        """The finished trials that a blend may draw on."""
        bests = [one.best for one in self.contenders.values() if one.best]
        found = dict.fromkeys([*self.trials[:EARLY_TRIALS], *bests, *self._helpful])
        return [one for one in found if one.heard and one.state == "complete"]

    def aside(self, family: str, values: Hyperparameters) -> Trial:
        """Run the nearest point of the space on every rung, outside the search's record."""
        contender = self.contenders[family]
        trial = Trial(0, contender.family, *contender.nearest(values), rivals=[])
        self._advance(trial)
        while trial.state == "running":
            self._collect()
            self._advance(trial)
        return trial

    def pass_on(self, trial: Trial) -> None:
        """Tell the workers its predictions at its best step, which the final model asks for."""
        step, grown = trial.standing.steps, trial.family.grown
        for rung, result in trial.results.items():
            if result.curve and (curve := result.curve.ending_at(step)):
                job = self._job(trial, rung)
                values = job.values | ({grown: step} if grown else {})
                self._workers.learn(replace(job, values=values, earliest=None), FitResult(curve))

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            trial, rung = self._running.pop(future)
            result = self._workers.result(future)
            if not trial.heard:
                trial.results[rung] = result

    def _propose(self) -> Trial | None:
        while self._open:
            contender = most_promising(self._open, self.leader, self._blend.family_shares)
            if proposal := contender.propose():
                number, rivals = len(self.trials) + 1, self._rivals(contender)
                self.trials.append(Trial(number, contender.family, *proposal, rivals))
                contender.first = contender.first or self.trials[-1]
                self._blend_before[self.trials[-1]] = self._blend
                return self.trials[-1]
            self._open.remove(contender)
        return None

    def _rivals(self, contender: Contender) -> list[Trial]:
        """The best of its own family, then the best of all. Until those are known, the first."""
        found = [contender.best or contender.first, self.leader or next(iter(self.trials), None)]
        return [
            trial
            for trial in dict.fromkeys(found)
            if trial and not (trial.heard and trial.loss == math.inf)
        ]

    def _job(self, trial: Trial, rung: int) -> Job:
        family, place = trial.family, self._judge.rungs[rung]
        space = self.contenders[family.name].dimensions
        draft = family.search_params(trial.values, space, len(self.rows.target))
        earliest = earliest_step(family, trial.values, draft, space)
        seed = family.seed_for(self.seed)
        return Job(family, draft, self.objective.loss, seed, place.fold, place.rows, earliest)

    def _submit(self, trial: Trial, rungs: int) -> None:
        for rung in range(trial.submitted, rungs):
            self._running[self._workers.submit(self._job(trial, rung))] = trial, rung
        trial.submitted = max(trial.submitted, rungs)

    def _may_go_on(self, trial: Trial) -> bool:
        """Not before its rivals have come as far, nor if it is then dropped."""
        for rival in trial.rivals:
            if len(rival.standings) < len(trial.standings) and rival.state == "running":
                return False
            blend = self._blend_before[trial]
            if self._judge.is_beaten(trial, rival) and not blend.is_helped_by(trial):
                trial.state, trial.beaten_by = "dropped", rival
                return False
        return True

    def _advance(self, trial: Trial) -> None:
        """Take every step that the results so far allow."""
        rungs = len(self._judge.rungs)
        while trial.state == "running":
            done = len(trial.standings)
            if done and trial.submitted == done and not self._may_go_on(trial):
                return
            # With no rival nothing can drop it, so all its rungs run at once.
            self._submit(trial, done + 1 if trial.rivals else rungs)
            if done not in trial.results:
                return
            self._score(trial, done)

    def _score(self, trial: Trial, rung: int) -> None:
        is_last = rung == len(self._judge.rungs) - 1
        trial.reason = trial.results[rung].error
        if not trial.reason:
            try:
                dimensions = self.contenders[trial.family.name].dimensions
                trial.standings.append(self._judge.standing(trial, rung, dimensions))
            except UndefinedError as undefined:
                trial.standings.append(None)
                trial.reason = (
                    f"{self.objective.metric.name} is undefined: {undefined}" if is_last else None
                )
        if trial.reason or is_last:
            trial.state = "failed" if trial.reason else "complete"

    def _hear(self, trial: Trial) -> None:
        contender = self.contenders[trial.family.name]
        if trial.state == "complete":
            trial.loss = trial.standing.loss
            if self.leader is None or trial.loss < self.leader.loss:
                self.leader = trial
        elif trial.beaten_by:
            trial.loss = trial.beaten_by.loss + trial.gap_to(trial.beaten_by)[0]
        if trial.loss < (contender.best.loss if contender.best else math.inf):
            contender.best = trial
        trial.heard = True
        del self._blend_before[trial]
        contender.optimiser.tell(trial.point, self._merit(trial))
        if self._for_blend and trial.state == "complete":
            before, self._blend = self._blend, self._blend.joined_by(trial)
            if self._blend is not before and trial.number > EARLY_TRIALS:
                self._helpful.append(trial)
        self._kept.append(trial)
        self._forget()

    def _merit(self, trial: Trial) -> float:
        """What the optimiser hears. Lower is better."""
        if not self._for_blend or trial.state == "failed":
            return trial.loss
        return self._blend.loss_with(trial)

    def _forget(self) -> None:
        """Free the predictions that neither the blend nor a rival of a trial can need."""
        rivals = [
            one
            for contender in self.contenders.values()
            for one in (contender.best, contender.first)
        ]
        needed = {
            *self.remembered,
            *rivals,
            *(one for trial in self._blend_before for one in trial.rivals),
        }
        for trial in set(self._kept) - needed:
            trial.results.clear()
            trial.standings.clear()
        self._kept = [trial for trial in self._kept if trial in needed]

    def final_values(self, trial: Trial) -> Hyperparameters:
        """The hyperparameters to ship for a family's best trial, in the order of params.yaml."""
        dimensions, standing = self.contenders[trial.family.name].dimensions, trial.standing
        values = trial.family.final_params(
            trial.values | standing.settled, standing.steps, dimensions
        )
        return {name: values[name] for name in dimensions}
