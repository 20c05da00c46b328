import shlex

import pytest

from tests import commands
from wmaudit.runs.registry import recipes


def test_a_dry_run_prints_commands_and_hours_and_writes_nothing(tmp_path):
    flags = """--games=MsPacman --agents=dreamer,storm --seeds=2,0,1 --seeds_per_job=2
        --steps=200000 --holdout=0 --vary=linear_prior.window=4,8 --dry_run"""

    done = commands.run("launch.slurm", *flags.split(), cwd=tmp_path)

    hours = (recipes()["dreamer"].gpu_hours + recipes()["storm"].gpu_hours) * 3 * 2 * 2
    assert f"About {hours:,.1f} GPU-hours" in done.stdout
    assert "9 of 9 jobs" in done.stdout
    assert done.stdout.splitlines()[1].strip() == (
        "wmaudit train --agent=dreamer --game=ms_pacman --preset=full "
        "--steps=200000 --holdout=0 --linear_prior.window=4 --seeds=0,1 --run=."
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("local", "Name a sweep"),
        ("local --game=pong", "takes --games"),
        ("local --games=krul", "Did you mean krull?"),
        ("local --games=pong --seeds=0,x", "--seeds takes"),
        (f"local --games=pong --seeds={','.join(map(str, range(257)))}", "at most 256"),
        ("local --games=pong --agents=iris --lp", "Leave out --lp"),
        ("local --games=pong --vary=window=2", "a setting and its values"),
        ("local --games=pong --vary=holdout=0,x", "of type float"),
        ("local --games=pong --vary=steps=1,2", "its own --out"),
        ("local --games=pong --audits=all", "--audits takes"),
        ("local --sweep=lp --audits=matched", "--holdout above 0"),
        ("local --games=pong", "Found no GPU"),
        ("local --games=pong --gpus=0,0", "each GPU once"),
        ("local --games=pong --gpus=-1", "numbers or UUIDs"),
        ("local --games=pong --gpus=0 --devices=2", "that many GPUs"),
        ("slurm --games=pong", "no sbatch here"),
        ("slurm --games=pong --time=4h", "such as 4:00:00"),
        ("slurm --games=pong --time=4:00", "10 minutes or more"),
        ("slurm --games=pong '--account=a\ntouch x'", "one line"),
        ("slurm --games=pong '--sbatch=qos\ntouch x'", "one line"),
        ("slurm --games=pong --sbatch=array=1-9", "sets array itself"),
        ("slurm --games=pong --out=100%j", "no %"),
        ("slurm --games=pong --out=a[1]", "no [ in it"),
        ("status", "No sweep was launched"),
        ("status --out=nowhere", "No sweep was launched in nowhere"),
    ],
)
def test_a_mistake_gets_a_short_message_before_jax_loads(tmp_path, command, message):
    name, *flags = shlex.split(command)
    (tmp_path / "jax.py").write_text("raise SystemError")
    bare = {"CUDA_VISIBLE_DEVICES": "", "PATH": str(tmp_path)}

    done = commands.run(f"launch.{name}", *flags, cwd=tmp_path, env=bare)

    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert not (tmp_path / "runs").exists()
