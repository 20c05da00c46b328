"""Writes small datasets in each format, after its makers' description of it."""

import io
import json

import av
import h5py
import numpy as np
import PIL.Image
import pyarrow as pa
import zarr
from pyarrow import parquet

from tests import robot

FPS = 10
LENGTHS = (7, 70, 9, 12)
TASKS = ("lift", "pour", "lift", "pour")


def recorded(index):
    """An action and a reward follow every frame, the last too."""
    saved = robot.episode(index, LENGTHS[index] + 1)
    top = saved["frames"][:-1]
    joints = np.float32(saved["actions"].cumsum(0))
    return saved | {"top": top, "wrist": 255 - top, "joints": joints}


EPISODES = [recorded(index) for index in range(len(LENGTHS))]


def write_video(path, frames, codec="libx264rgb", rate=FPS, rotation=0, **options):
    """By default it is lossless, with a keyframe only now and then."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream(codec, rate, options={"crf": "0", "g": "16"})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames.shape[1:3]
        encoder.pix_fmt = "rgb24" if codec == "libx264rgb" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return path


def png(frame):
    PIL.Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def joined(key, episodes=EPISODES):
    return np.concatenate([episode[key] for episode in episodes])


def _write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path)


def _lerobot_rows(index):
    episode, steps = EPISODES[index], np.arange(LENGTHS[index])
    images = [{"bytes": png(frame), "path": None} for frame in episode["wrist"]]
    return pa.table(
        {
            "observation.images.wrist": images,
            "observation.joints": episode["joints"].tolist(),
            "action": episode["actions"].tolist(),
            "next.reward": episode["rewards"],
            "timestamp": np.float32(steps / FPS),
            "frame_index": steps,
            "episode_index": np.full(len(steps), index),
        }
    )


def _lerobot_info(root, version, data_path, video_path):
    features = {
        "observation.images.top": {"dtype": "video", "shape": [32, 32, 3]},
        "observation.images.wrist": {"dtype": "image", "shape": [32, 32, 3]},
        "observation.joints": {"dtype": "float32", "shape": [2]},
        "action": {"dtype": "float32", "shape": [2]},
        "next.reward": {"dtype": "float32", "shape": [1]},
        "timestamp": {"dtype": "float32", "shape": [1]},
    }
    info = {
        **{"codebase_version": version, "total_episodes": 4, "chunks_size": 3},
        **{"data_path": data_path, "video_path": video_path, "features": features},
        "splits": {"train": "0:3", "valid": "3:4"},
    }
    (root / "meta").mkdir(parents=True)
    (root / "meta" / "info.json").write_text(json.dumps(info))
    pairs = enumerate(zip(LENGTHS, TASKS, strict=True))
    return [
        {"episode_index": n, "length": t, "tasks": [task]} for n, (t, task) in pairs
    ]


def lerobot_v2(root):
    chunk, name = "chunk-{episode_chunk:03d}", "episode_{episode_index:06d}"
    data, video = (
        f"data/{chunk}/{name}.parquet",
        f"videos/{chunk}/{{video_key}}/{name}.mp4",
    )
    rows = _lerobot_info(root, "v2.1", data, video)
    (root / "meta" / "episodes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for index, episode in enumerate(EPISODES):
        fields = {"episode_chunk": index // 3, "episode_index": index}
        _write_table(root / data.format(**fields), _lerobot_rows(index))
        path = root / video.format(video_key="observation.images.top", **fields)
        write_video(path, episode["top"])
    return root


def lerobot_v3(root):
    """The tables and the videos are cut into files at different episodes."""
    name = "chunk-{chunk_index:03d}/file-{file_index:03d}"
    data, video = f"data/{name}.parquet", f"videos/{{video_key}}/{name}.mp4"
    rows, top = _lerobot_info(root, "v3.0", data, video), "observation.images.top"
    for number, indices in enumerate([(0, 1), (2, 3)]):
        table = pa.concat_tables(map(_lerobot_rows, indices))
        _write_table(root / data.format(chunk_index=0, file_index=number), table)
        for index in indices:
            rows[index] |= {"data/chunk_index": 0, "data/file_index": number}
    for number, (start, stop) in enumerate([(0, 3), (3, 4)]):
        path = root / video.format(video_key=top, chunk_index=0, file_index=number)
        write_video(path, joined("top", EPISODES[start:stop]))
        for index in range(start, stop):
            rows[index] |= {
                f"videos/{top}/chunk_index": 0,
                f"videos/{top}/file_index": number,
                f"videos/{top}/from_timestamp": sum(LENGTHS[start:index]) / FPS,
            }
    path = root / "meta/episodes/chunk-000/file-000.parquet"
    _write_table(path, pa.Table.from_pylist(rows))
    return root


def robomimic(root):
    """Its demos' names sort otherwise than their numbers."""
    names, path = ["demo_1", "demo_2", "demo_10", "demo_11"], root.with_suffix(".hdf5")
    with h5py.File(path, "w") as file:
        for name, episode, task in zip(names, EPISODES, TASKS, strict=True):
            demo = file.create_group(f"data/{name}")
            demo.attrs["task"] = task
            demo["actions"], demo["rewards"] = episode["actions"], episode["rewards"]
            demo["dones"] = np.arange(len(episode["top"])) == 2
            demo["obs/depth"] = np.float32(episode["top"][..., :1])
            for key in ("top", "wrist", "joints"):
                demo.create_dataset(f"obs/{key}", data=episode[key], compression="gzip")
        masks = {"train": names[:3], "valid": names[3:]}
        masks |= {"good_operator_1": names[:2], "good_operator_2": names[2:]}
        for mask, demos in masks.items():
            file[f"mask/{mask}"] = np.array(demos, "S")
    return path


def _zarr_numbers(path):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group.create_array("meta/episode_ends", data=np.cumsum(LENGTHS))
    group.create_array("meta/task", data=np.array(TASKS))
    for key, name in {
        "actions": "action",
        "rewards": "reward",
        "joints": "joints",
    }.items():
        group.create_array(f"data/{name}", data=joined(key))
    return group


def zarr_buffer(root):
    """One camera is in floats from 0 to 255, as Push-T's is."""
    group = _zarr_numbers(root)
    group.create_array(
        "data/top", data=np.float32(joined("top")), chunks=(25, 32, 32, 3)
    )
    group.create_array("data/wrist", data=joined("wrist"), chunks=(1, 32, 32, 3))
    return root


def zarr_beside_videos(root):
    """Its videos have three frames to a step."""
    clock = [1.7e9 + 100 * n + np.arange(t) / FPS for n, t in enumerate(LENGTHS)]
    group = _zarr_numbers(root / "replay_buffer.zarr")
    group.create_array("data/timestamp", data=np.concatenate(clock))
    for index, episode in enumerate(EPISODES):
        for number, key in enumerate(("top", "wrist")):
            frames = (
                episode[key].repeat(3, 0)
                * (np.arange(3 * LENGTHS[index]) % 3 == 0)[:, None, None, None]
            )
            write_video(root / f"videos/{index}/{number}.mp4", frames, rate=3 * FPS)
    return root


def rlds(root):
    """Its action is in two parts."""
    from tfrecord.writer import TFRecordWriter

    def tensor(*shape, dtype="float32", encoding="none"):
        shape = {"dimensions": list(map(str, shape))}
        return {"tensor": {"shape": shape, "dtype": dtype, "encoding": encoding}}

    def parts(**features):
        return {"featuresDict": {"features": features}}

    image = {"image": {"shape": {"dimensions": ["32", "32", "3"]}, "dtype": "uint8"}}
    seen = parts(
        top=image, wrist=image, unused=image, joints=tensor(2, encoding="bytes")
    )
    step = parts(
        observation=seen,
        action=parts(y=tensor(), x=tensor(1)),
        reward=tensor(),
        is_first=tensor(dtype="bool"),
        task={"text": {}},
    )
    root.mkdir()
    features = parts(steps={"sequence": {"feature": step}})
    (root / "features.json").write_text(json.dumps(features))
    splits, listed = {"train": [(0, 1), (2,)], "valid": [(3,)]}, []
    for split, shards in splits.items():
        listed.append({"name": split, "shardLengths": [str(len(s)) for s in shards]})
        for number, indices in enumerate(shards):
            name = f"arm-{split}.tfrecord-{number:05}-of-{len(shards):05}"
            writer = TFRecordWriter(str(root / name))
            for index in indices:
                writer.write(_example(EPISODES[index], TASKS[index]))
            writer.close()
    (root / "dataset_info.json").write_text(
        json.dumps({"name": "arm", "splits": listed})
    )
    return root


def _example(episode, task):
    length = len(episode["top"])
    steps = {
        "observation/top": (list(map(png, episode["top"])), "byte"),
        "observation/wrist": (list(map(png, episode["wrist"])), "byte"),
        "observation/unused": (list(map(png, 0 * episode["top"])), "byte"),
        "observation/joints": ([row.tobytes() for row in episode["joints"]], "byte"),
        "action/x": (episode["actions"][:, 0], "float"),
        "action/y": (episode["actions"][:, 1], "float"),
        "reward": (episode["rewards"], "float"),
        "is_first": ([1] + [0] * (length - 1), "int"),
        "task": ([task.encode()] * length, "byte"),
    }
    return {f"steps/{key}": value for key, value in steps.items()}


def npz_files(root):
    root.mkdir()
    for index, (episode, task) in enumerate(zip(EPISODES, TASKS, strict=True)):
        arrays = {key: value for key, value in episode.items() if key != "frames"}
        np.savez(root / f"{index}.npz", task=task, **arrays)
    return root


WRITERS = (
    lerobot_v2,
    lerobot_v3,
    robomimic,
    zarr_buffer,
    zarr_beside_videos,
    rlds,
    npz_files,
)
