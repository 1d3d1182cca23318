import base64
import io
import json

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.signals import EPOCH, header, make, write_messages

from ood_monitor.inputs.messages import Message
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.review.cameras import frames


def red(level):
    return np.tile(np.uint8([level, 0, 0]), (48, 64, 1))


def png(level):
    Image.fromarray(red(level)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def colours(shots):
    files = (io.BytesIO(base64.b64decode(url.partition(",")[2])) for _, url in shots)
    return np.array([Image.open(file).getpixel((20, 20)) for file in files])


def assert_reds(shots, *levels):
    assert colours(shots) == pytest.approx(np.array([[x, 0, 0] for x in levels]), abs=4)


def test_a_bag_gives_each_camera_at_the_times_asked_for(tmp_path):
    messages = []
    for n in range(20):
        at, padded = (
            EPOCH + n / 10,
            np.pad(red(10 * n)[..., ::-1].reshape(48, -1), ((0, 0), (0, 8))),
        )
        depth = np.full(48 * 64, 700, "<u2").view("u1")
        bodies = {
            "/raw": make("sensor_msgs/Image", header(at), 48, 64, "bgr8", 0, 200, padded.ravel()),
            "/depth": make("sensor_msgs/Image", header(at), 48, 64, "16UC1", 0, 128, depth),
            "/packed": make(
                "sensor_msgs/CompressedImage", header(at), "png", np.frombuffer(png(10 * n), "u1")
            ),
        }
        messages += [Message(topic, at, body) for topic, body in bodies.items()]
    (recording,) = find_recordings([write_messages(tmp_path / "run.mcap", messages)])
    recording.start = EPOCH
    found = frames(recording, [0.49, 1.49, 9])
    assert_reds(found["/raw"], 50, 150)
    assert_reds(found["/packed"], 50, 150)
    assert colours(found["/depth"]).min() == 255


def write_video(path, levels):
    path.parent.mkdir(parents=True)
    with av.open(path, "w") as video:
        stream = video.add_stream("libsvtav1", 10, width=64, height=64)  # LeRobot's default codec
        for level in levels:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(red(level), "rgb24")))
        video.mux(stream.encode())


@pytest.mark.parametrize("form", ["v2", "v3", "images"])
def test_a_data_set_gives_the_frames_of_the_episode(tmp_path, form):
    levels, info = list(range(0, 200, 10)), {"fps": 10, "chunks_size": 1000}
    table = pd.DataFrame({"episode_index": [0] * 10 + [1] * 10, "frame_index": [*range(10)] * 2})
    info["features"] = {"top": {"dtype": "image" if form == "images" else "video"}}
    for folder in ("data/chunk-000", "meta/episodes/chunk-000" if form == "v3" else "meta"):
        (tmp_path / folder).mkdir(parents=True)
    if form == "images":
        table["top"] = [{"bytes": png(level), "path": ""} for level in levels]
    elif form == "v2":
        info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/{episode_index:06d}.mp4"
        write_video(tmp_path / "videos/chunk-000/top/000001.mp4", levels[10:])
    else:
        info["video_path"] = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        write_video(tmp_path / "videos/top/chunk-000/file-002.mp4", levels)
        places = {"chunk_index": 0, "file_index": 2, "from_timestamp": [0.0, 1.0]}
        episodes = {"episode_index": [0, 1]} | {f"videos/top/{k}": v for k, v in places.items()}
        pd.DataFrame(episodes).to_parquet(tmp_path / "meta/episodes/chunk-000/file-000.parquet")
    table.to_parquet(tmp_path / "data/chunk-000/file-000.parquet")
    (tmp_path / "meta/info.json").write_text(json.dumps(info))
    (recording,) = find_recordings([f"{tmp_path}@1"])
    assert_reds(frames(recording, [0.2, 0.7])["top"], 120, 170)
