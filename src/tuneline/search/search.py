"""The search loop.

Trial n is proposed when trial n - in_flight has been heard, and no later one. Its rivals are fixed
then too. So the order in which workers finish changes nothing, and no core waits for a batch.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from tuneline.errors import TunelineError
from tuneline.execution.jobs import FitResult, Job
from tuneline.execution.stopping import earliest_step
from tuneline.execution.workers import Workers
from tuneline.families.space import Hyperparameters
from tuneline.metrics.objective import Objective
from tuneline.metrics.outcomes import UndefinedError
from tuneline.search.proposals import Contender, most_promising
from tuneline.search.racing import Judge, Trial

# The first trials are the most varied, and so the most use to a blend.
EARLY_TRIALS = 16


class Search:
    def __init__(
        self, workers: Workers, contenders: Sequence[Contender], objective: Objective, seed: int
    ) -> None:
        self._workers, self.objective, self.seed = workers, objective, seed
        self.rows = workers.rows
        self._judge = Judge(self.rows, objective)
        self.contenders = {contender.family.name: contender for contender in contenders}
        self._open = list(contenders)
        self._running: dict[Future[FitResult], tuple[Trial, int]] = {}
        self.trials: list[Trial] = []
        self.leader: Trial | None = None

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
        """The trials whose predictions are kept: the early ones, and each family's best."""
        bests = [one.best for one in self.contenders.values() if one.best]
        early = [one for one in self.trials[:EARLY_TRIALS] if one.state != "failed"]
        return list(dict.fromkeys(early + [one for one in bests if one.state == "complete"]))

    def finished(self, trials: Sequence[Trial]) -> list[Trial]:
        """Remembered trials as they would have ended undropped. The search's record stays."""
        resumed = [trial.resumed() if trial.state == "dropped" else trial for trial in trials]
        while True:
            for trial in resumed:
                self._advance(trial)
            if all(trial.state != "running" for trial in resumed):
                return [trial for trial in resumed if trial.state == "complete"]
            self._collect()

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            trial, rung = self._running.pop(future)
            result = self._workers.result(future)
            if not trial.heard:
                trial.results[rung] = result

    def _propose(self) -> Trial | None:
        while self._open:
            contender = most_promising(self._open, self.leader)
            if proposal := contender.propose():
                number, rivals = len(self.trials) + 1, self._rivals(contender)
                self.trials.append(Trial(number, contender.family, *proposal, rivals))
                contender.first = contender.first or self.trials[-1]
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

    def _submit(self, trial: Trial, rungs: int) -> None:
        space = self.contenders[trial.family.name].dimensions
        draft = trial.family.search_params(trial.values, space, len(self.rows.target))
        earliest = earliest_step(trial.family, trial.values, draft, space)
        for number in range(trial.submitted, rungs):
            rung = self._judge.rungs[number]
            job = Job(
                trial.family, draft, self.objective.loss, self.seed, rung.fold, rung.rows, earliest
            )
            self._running[self._workers.submit(job)] = trial, number
        trial.submitted = max(trial.submitted, rungs)

    def _advance(self, trial: Trial) -> None:
        """Take every step that the results so far allow."""
        rungs = len(self._judge.rungs)
        while trial.state == "running":
            done = len(trial.standings)
            for rival in trial.rivals if done and trial.submitted == done else []:
                if len(rival.standings) < done and rival.state == "running":
                    return
                if self._judge.is_beaten(trial, rival):
                    trial.state, trial.beaten_by = "dropped", rival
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
        contender.optimiser.tell(trial.point, trial.loss)
        trial.heard = True
        # Only a family's best can be a later trial's rival, so most other predictions can go.
        is_early = trial.number <= EARLY_TRIALS
        if not (is_early and trial.state == "dropped"):
            trial.results.clear()
        if not (is_early or trial in (contender.best, contender.first, self.leader)):
            trial.standings.clear()

    def final_values(self, trial: Trial) -> Hyperparameters:
        """The hyperparameters to ship for a family's best trial, in the order of params.yaml."""
        dimensions, standing = self.contenders[trial.family.name].dimensions, trial.standing
        values = trial.family.final_params(
            trial.values | standing.settled, standing.steps, dimensions
        )
        return {name: values[name] for name in dimensions}
