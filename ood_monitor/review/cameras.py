"""Camera frames of a recording: a bag's image topics, or a LeRobot data set's videos and images."""

import base64
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
from PIL import Image

from ood_monitor.recordings.sources import Recording

Frame = tuple[str, float, Image.Image]  # camera, seconds from the recording's start, picture

_CAMERAS = 4
_NEAR = 1.0  # seconds: a frame that is further from the wanted moment shows another one
_SIZE = 480  # pixels
_COLOURS = {"rgb8": "RGB", "bgr8": "BGR", "8uc3": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
_GREYS = {"mono16": "u2", "16uc1": "u2", "32fc1": "f4"}
_LUMA = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}  # its byte, of two a pixel


def frames(
    recording: Recording, times: Sequence[float], msg_paths: Sequence[Path] = ()
) -> dict[str, list[tuple[float, str]]]:
    """Return each camera's frames at about these rising `times`, as JPEG in data URLs."""
    found = _of_bag(recording, times, msg_paths) if recording.kind == "bag" else None
    cameras: dict[str, list[tuple[float, str]]] = {}
    for camera, time, picture in found or _of_data_set(recording, times):
        picture.thumbnail((_SIZE, _SIZE))
        picture.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=80)
        url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        cameras.setdefault(camera, []).append((time, url))
    return cameras


def _of_bag(
    recording: Recording, times: Sequence[float], msg_paths: Sequence[Path]
) -> Iterator[Frame]:
    bag, kinds = recording.bag(msg_paths), ("/Image", "/CompressedImage")
    topics = [topic for topic, kind in sorted(bag.topics().items()) if kind.endswith(kinds)]
    topics = [topic for topic in topics if not topic.endswith("/compressedDepth")][:_CAMERAS]
    for time in times if topics else ():
        due, start = set(topics), recording.start + time
        for message in bag.messages(topics, window=(start, start + _NEAR)):
            if message.topic in due:
                due.remove(message.topic)
                yield message.topic, message.arrival - recording.start, _picture(message.body)
            if not due:
                break


def _picture(body: Any) -> Image.Image:
    data = bytes(body.data)
    if not hasattr(body, "encoding"):
        return Image.open(io.BytesIO(data))
    encoding, size = body.encoding.lower(), (body.width, body.height)
    if encoding in _COLOURS:
        return Image.frombytes("RGB", size, data, "raw", _COLOURS[encoding], body.step)
    kind = "<>"[bool(body.is_bigendian)] + _GREYS.get(encoding, "u1")  # a Bayer mosaic stays grey
    rows = np.frombuffer(data, kind).reshape(body.height, -1)
    grey = (rows[:, _LUMA[encoding] :: 2] if encoding in _LUMA else rows)[:, : body.width]
    grey = np.nan_to_num(grey.astype(float), posinf=0, neginf=0)
    return Image.fromarray((255 * grey / (grey.max() or 1)).clip(0).astype("u1"))


def _of_data_set(recording: Recording, times: Sequence[float]) -> Iterator[Frame]:
    file, episode = recording.files[0].absolute(), recording.episode
    root = next((each for each in file.parents[:4] if (each / "meta/info.json").is_file()), None)
    if root is None or episode is None:
        return
    info, rows = (
        json.loads((root / "meta/info.json").read_bytes()),
        [("episode_index", "=", episode)],
    )
    kinds = {key: feature.get("dtype") for key, feature in info["features"].items()}
    for key in [key for key, kind in kinds.items() if kind in ("image", "video")][:_CAMERAS]:
        if kinds[key] == "image":
            cells = pd.read_parquet(file, columns=[key], filters=rows)[key]
            for time in times:
                cell = cells.iloc[min(round(time * info["fps"]), len(cells) - 1)]
                yield key, time, Image.open(io.BytesIO(cell["bytes"]))
            continue
        chunk = episode // info.get("chunks_size", 1000)
        place = {"video_key": key, "episode_index": episode, "episode_chunk": chunk}
        start = 0.0
        if (root / "meta/episodes").is_dir():  # version 3 joins many episodes into one video
            own = pd.read_parquet(root / "meta/episodes", filters=rows).iloc[0]
            place |= {
                name: int(own[f"videos/{key}/{name}"]) for name in ("chunk_index", "file_index")
            }
            start = float(own[f"videos/{key}/from_timestamp"])
        # Through a file object, since FFmpeg would take a data set's path for a URL too.
        with (
            (root / info["video_path"].format(**place)).open("rb") as raw,
            av.open(raw, "r") as video,
        ):
            for time in times:
                video.seek(round((start + time) * av.time_base))
                wanted = start + time - 0.5 / info["fps"]
                if frame := next((x for x in video.decode(video=0) if x.time >= wanted), None):
                    yield key, time, frame.to_image()
