"""A command stops when its scheduler says so, and never takes the CPU for a GPU."""

import signal
import socket
import time
from pathlib import Path

import pytest

from experiments import progress
from tests import commands

SCRIPT = """
import os, signal, time
from experiments import cli

def main():
    {work}
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(5)

cli.run(main)
"""
JOIN = "from wmaudit.devices import join_hosts; join_hosts('127.0.0.1:{port}', 1, 0)"
RENDER = (
    "import gymnasium, pygame; e = gymnasium.make('CartPole-v1', render_mode='rgb_array');"
    " e.reset(); e.render(); pygame.display.init()"
)


@pytest.mark.parametrize("work", [JOIN, RENDER], ids=["hosts", "pygame"])
def test_no_library_swallows_sigterm(tmp_path, work):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "job.py").write_text(SCRIPT.format(work=work.format(port=port)))

    done = commands.run("job", cwd=tmp_path, env={"SDL_VIDEODRIVER": "dummy"})

    assert done.returncode == -signal.SIGTERM, done.stderr


def test_a_job_that_asks_for_cuda_does_not_fall_to_the_cpu(tmp_path):
    flags = "--game=pong", "--preset=smoke"
    env = {"JAX_PLATFORMS": "cuda,cpu", "CUDA_VISIBLE_DEVICES": ""}
    if list(Path("/dev").glob("nvidia*")):
        pytest.skip("JAX itself reports a GPU that it cannot use")

    done = commands.run("experiments.train", *flags, cwd=tmp_path, env=env)

    assert done.returncode == 1 and "sees no NVIDIA GPU" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_long_stage_logs_its_time_left_to_a_file(monkeypatch, capsys):
    with progress.progress_bar("brief", 2) as advance:
        advance()
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    with progress.progress_bar("divergence", 2) as advance:
        time.sleep(0.02)
        advance()

    logged = capsys.readouterr().err
    assert "divergence:  50%" in logged and "<00:00" in logged
    assert "brief" not in logged
