"""Appends to `metrics.jsonl` and mirrors it to TensorBoard."""

import json
import os
import time
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter

from wmaudit.core import files
from wmaudit.runs.metrics import Line, metrics_path


class MetricsWriter:
    """Begins the file again with `lines`. The steps after those will be played again."""

    def __init__(self, run: Path, lines: list[Line]) -> None:
        self._path = metrics_path(run)
        self._board = run / "tensorboard"
        with files.replacing(self._path) as file:
            self.size = file.write(b"".join(map(_encoded, lines)))
        with files.writing(self._board):
            self._board.mkdir(exist_ok=True)
            for old in self._board.glob("events.out.tfevents.*"):
                old.unlink()
            name = f"events.out.tfevents.{int(time.time())}.wmaudit"
            self._events = RecordWriter(str(self._board.absolute() / name))
        self._mirror(lines)

    def write(self, line: Line) -> None:
        with files.writing(self._path), self._path.open("ab") as file:
            self.size += file.write(_encoded(line))
        self._mirror([line])

    def sync(self) -> None:
        with files.writing(self._path), self._path.open("ab") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        with files.writing(self._board):
            self._events.close()

    def _mirror(self, lines: list[Line]) -> None:
        with files.writing(self._board):
            for line in lines:
                values = [
                    Summary.Value(tag=name, simple_value=value)
                    for name, value in line.items()
                    if name != "step"
                ]
                event = Event(
                    wall_time=time.time(),
                    step=int(line["step"]),
                    summary=Summary(value=values),
                )
                self._events.write(event.SerializeToString())
            self._events.flush()


def _encoded(line: Line) -> bytes:
    return json.dumps(line).encode() + b"\n"
