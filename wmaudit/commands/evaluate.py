"""Plays whole games with a trained agent, and writes their returns to evaluation.json.

wmaudit evaluate --episodes=100
"""

from absl import flags

from wmaudit.commands.support import entry
from wmaudit.commands.support.training_console import evaluate_aloud

_RUN = flags.DEFINE_string(
    "run", None, "A run or an export; by default the newest run."
)
_EPISODES = flags.DEFINE_integer(
    "episodes", 100, "Games to play.", lower_bound=1, upper_bound=1000
)
_ENV = entry.define_env_flag()


def main() -> None:
    run = entry.chosen_run(_RUN.value, _ENV.value)

    from wmaudit.core.devices import check_platform

    check_platform()
    evaluate_aloud(run, _EPISODES.value)
