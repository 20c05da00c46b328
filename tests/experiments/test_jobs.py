"""A command stops when its scheduler says so, and never takes the CPU for a GPU."""

import signal
import socket
import time
from pathlib import Path

import pytest

from tests import commands
from wmaudit.commands.support import progress
from wmaudit.core import devices

SCRIPT = """
import os, signal, sys, time
from wmaudit.commands.support import entry

def main():
    {work}
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(5)

entry.run(main, sys.argv[1:])
"""
JOIN = (
    "from wmaudit.core.devices import join_hosts; join_hosts('127.0.0.1:{port}', 1, 0)"
)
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


def job(folder, work):
    script = SCRIPT.replace("os.kill", "return\n    os.kill").format(work=work)
    (folder / "job.py").write_text(script)


def test_jaxs_reason_for_losing_a_gpu_is_shown(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins" / "broken.py").write_text(
        "import logging\n"
        "def initialize(): logging.getLogger(__name__).warning('cuDNN is too old')"
    )
    seen = "hardware_utils.has_visible_nvidia_gpu = lambda: True"
    job(
        tmp_path,
        f"import jax; from jax._src import hardware_utils; {seen}; jax.devices()",
    )

    done = commands.run("job", cwd=tmp_path, env={"JAX_PLATFORMS": ""})

    if "CUDA-enabled jaxlib" not in done.stderr and list(Path("/dev").glob("nvidia*")):
        pytest.skip("There is a GPU, and JAX has it")
    assert (
        "cuDNN is too old" in done.stderr and "NVIDIA GPU may be present" in done.stderr
    )


def test_a_compiled_program_that_was_cut_short_is_written_again(tmp_path):
    job(tmp_path, "import jax; jax.jit(lambda x: x + 1)(1)")
    env = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    commands.run("job", cwd=tmp_path, env=env)
    (entry,) = (tmp_path / "cache").glob("*lambda*")
    size = entry.stat().st_size
    entry.write_bytes(entry.read_bytes()[: size // 2])

    done = commands.run("job", cwd=tmp_path, env=env)

    assert (done.returncode, done.stderr) == (0, "")
    assert entry.stat().st_size == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize(
    ("host", "address", "everywhere"),
    [
        ("node0", "127.0.1.1", True),
        ("node0", "192.0.2.7", False),
        ("localhost", "127.0.0.1", False),
        ("127.0.0.1", "127.0.0.1", False),
    ],
)
def test_the_coordinator_listens_where_other_hosts_find_it(
    monkeypatch, host, address, everywhere
):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (address, 0))])

    found = devices._where_to_listen(f"{host}:9")

    assert found == (None if everywhere else f"{host}:9")


@pytest.mark.slow
def test_hosts_wait_for_work_that_outlasts_a_collective(tmp_path):
    work = (
        "from wmaudit.commands.support.device_flags import chosen_mesh; chosen_mesh();"
        " from wmaudit.core.devices import on_writer; on_writer(lambda: time.sleep(33))"
    )
    job(tmp_path, work)
    script = tmp_path / "job.py"
    script.write_text(
        f"import wmaudit.commands.support.device_flags\n{script.read_text()}"
    )

    hosts = [
        commands.finish(each) for each in commands.start_hosts("job", cwd=tmp_path)
    ]

    assert [host.returncode for host in hosts] == [0, 0], hosts[1].stderr


def test_no_host_waits_long_for_one_collective(monkeypatch):
    asked = []
    monkeypatch.setattr(devices.jax, "process_count", lambda: 2)
    monkeypatch.setattr(
        devices, "from_every_host", lambda x: asked.append(x) or x[None]
    )
    monkeypatch.setattr(devices, "_ASK_SECONDS", 0.01)

    def until_asked_twice():
        while len(asked) < 2:
            time.sleep(0.01)

    devices.on_writer(until_asked_twice)

    assert [asked[0].tolist(), asked[-1].tolist()] == [[False, False], [True, True]]
