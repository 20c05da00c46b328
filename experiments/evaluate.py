"""Plays whole games with a trained agent, and writes their returns to evaluation.json.

python -m experiments.evaluate --episodes=100
"""

from absl import flags

from experiments import cli
from experiments.training_console import evaluate_aloud

_RUN = flags.DEFINE_string("run", None, "The run's folder; by default the newest.")
_EPISODES = flags.DEFINE_integer(
    "episodes", 100, "Games to play.", lower_bound=1, upper_bound=1000
)
_ENV = cli.define_env_flag()


def main() -> None:
    run = cli.chosen_run(_RUN.value, _ENV.value)

    from wmaudit.devices import check_platform

    check_platform()
    evaluate_aloud(run, _EPISODES.value)


if __name__ == "__main__":
    cli.run(main)
