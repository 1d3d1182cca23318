"""Small data sets of a two-joint arm, laid out as LeRobot, ALOHA, robomimic and Minari do it."""

import json

import numpy as np
from scipy.signal import lfilter

JOINTS = ["shoulder", "elbow"]


def episode(seed, steps):
    """Joint angles, and the targets that they follow."""
    random = np.random.default_rng(seed)
    times = np.arange(steps)[:, None] / 30
    targets = np.sin(times * random.uniform(1, 3, 2)) + 0.02 * random.normal(size=(steps, 2))
    angles = lfilter([0, 0.3], [1, -0.7], targets, axis=0) + 0.001 * random.normal(size=(steps, 2))
    return angles.astype("f4"), targets.astype("f4")


def frames(number, steps):
    import pyarrow as pa

    angles, targets = episode(number, steps)
    return pa.table(
        {
            "observation.state": pa.FixedSizeListArray.from_arrays(angles.ravel(), 2),
            "action": list(targets),
            "observation.image": [{"bytes": b"png", "path": None}] * steps,
            "timestamp": (np.arange(steps) / 30).astype("f4"),
            "frame_index": np.arange(steps),
            "episode_index": [number] * steps,
        }
    )


def write_lerobot(folder, version, episodes, steps):
    import pyarrow as pa
    import pyarrow.parquet as pq

    (data := folder / "data/chunk-000").mkdir(parents=True)
    tables = [frames(number, steps) for number in range(episodes)]
    if version == "v3.0":
        pq.write_table(pa.concat_tables(tables[:-1]), data / "file-000.parquet", 2 * steps + 7)
        pq.write_table(tables[-1], data / "file-001.parquet")
    else:
        for number, table in enumerate(tables):
            pq.write_table(table, data / f"episode_{number:06d}.parquet")
    names = JOINTS if version == "v3.0" else {"motors": JOINTS}
    joints = {"dtype": "float32", "shape": [2], "names": names}
    features = {"observation.state": joints, "action": joints, "timestamp": {"names": None}}
    (folder / "meta").mkdir()
    info = {"codebase_version": version, "fps": 30, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info))
    return folder


def write_hdf5(path, arrays, **attributes):
    import h5py

    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
        for name, value in attributes.items():
            file["data"].attrs[name] = value
    return path
