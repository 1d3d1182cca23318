"""The alterations of the EDSVM and COTD papers, by environment name, as fault texts."""

import numpy as np

_OBSERVATION_NOISE = "noise=0.005"

# EDSVM, section 5.1.2. Its wind comes with Gymnasium's default turbulence.
EDSVM_FAULTS = {
    "cartpole": {"semantic": "force=11.5", "noise": _OBSERVATION_NOISE},
    "lunarlander": {"semantic": "wind=0.7,turbulence=1.5", "noise": _OBSERVATION_NOISE},
    "hopper": {"semantic": "gain=0.8..1", "noise": _OBSERVATION_NOISE},
    "halfcheetah": {"semantic": "gain=0.95..1", "noise": _OBSERVATION_NOISE},
    "humanoid": {"semantic": "gain=1..1.2", "noise": _OBSERVATION_NOISE},
}

# COTD, Table 2. Gravity is a magnitude here.
COTD_RANGES = {
    "lunarlander": {"gravity": (0.1, 12.0), "wind": (0.0, 40.0), "turbulence": (0.0, 40.0)},
    "ant": {"torque": (0.5, 1.5)},
    "pendulum": {
        "gravity": (0.1, 50.0),
        "mass": (0.1, 10.0),
        "length": (0.1, 5.0),
        "max_speed": (1.0, 20.0),
    },
    "cartpole": {
        "gravity": (0.1, 50.0),
        "cart_mass": (0.1, 10.0),
        "pole_length": (0.1, 5.0),
        "pole_mass": (0.01, 1.0),
    },
}
COTD_ACTION_NOISE = "action_noise=0.1"  # the paper gives no size


def draw_cotd_alteration(name: str, rng: np.random.Generator) -> str:
    """Draw every parameter of the environment `name` uniformly from its range."""
    return ",".join(f"{key}={rng.uniform(*span):.6g}" for key, span in COTD_RANGES[name].items())
