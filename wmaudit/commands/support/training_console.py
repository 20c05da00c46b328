"""What training and evaluation show while they run."""

import contextlib
import statistics
import time
from typing import TYPE_CHECKING

from tqdm import tqdm

from wmaudit.commands.support import progress
from wmaudit.core.errors import UserError
from wmaudit.core.text import counted
from wmaudit.runs.evaluation import save_evaluation
from wmaudit.runs.folder import Run

if TYPE_CHECKING:
    from wmaudit.training.loop import Status

_SHOWN = {"episode_return": "return {:,.1f}", "lp/rejected": "rejected {:.0%}"}


class TrainingBar(contextlib.AbstractContextManager):
    def __init__(self, signals: list[int]) -> None:
        self._signals = signals
        self._bar: tqdm | None = None
        self._updating = False
        self._steps, self._seconds, self._time = 0, 0.0, 0.0

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.close()

    def watch(self, status: "Status") -> bool:
        now = time.monotonic()
        follows = self._bar is not None and self._bar.n + 1 == status.step
        if follows and self._updating:
            self._steps += 1
            self._seconds += now - self._time
        # The first update compiles, and the steps before it say nothing of the time left.
        if self._bar is None or not follows or self._updating != bool(status.updates):
            if self._bar:
                self._bar.leave = False
                self._bar.close()
            self._updating = bool(status.updates)
            self._bar = progress.bar(
                desc="training" if self._updating else "warming up",
                initial=status.step - 1,
                total=status.last_step,
                unit="step",
                smoothing=0,
            )
        shown = [
            text.format(statistics.fmean(values))
            for name, text in _SHOWN.items()
            if (values := [line[name] for line in status.latest if name in line])
        ]
        self._bar.set_postfix_str(", ".join(shown), refresh=False)
        self._bar.update()
        self._time = now
        return bool(self._signals)

    def summary(self) -> str:
        if self._bar is None:
            return "Training was already finished. A larger --steps extends it."
        if not self._steps:
            return f"Finished at step {self._bar.n:,}."
        pace = 1000 * self._seconds / self._steps
        return f"Finished at step {self._bar.n:,}, at {pace:,.1f} ms a step."


def evaluate_aloud(run: Run, episodes: int) -> None:
    from wmaudit.training.evaluate import evaluate

    with progress.bar(
        desc="evaluating", total=episodes, unit="game", leave=False
    ) as bar:
        returns = evaluate(run, episodes, lambda _: bar.update())
    games = counted(episodes, "game")
    outcome = f"Mean return {statistics.fmean(returns):,.1f} over {games}"
    try:
        saved, path = save_evaluation(run, returns)
    except UserError:
        print(f"{outcome}, not saved.", flush=True)
        raise
    if (normalised := saved.human_normalised) is not None:
        outcome += f", {normalised:.0%} human-normalised"
    print(f"{outcome}: {path}")
