"""What each paper's protocol compares, and what the tables call it."""

MONITOR = "monitor"
LABELS = {
    MONITOR: "Default monitor",
    "edsvm": "EDSVM",
    "cotd": "COTD",
    "pedm": "PEDM",
    "riqn": "RIQN",
    "lof": "LOF",
    "iforest": "Isolation Forest",
    "osvm": "One-Class SVM",
    "dexter": "DEXTER",
    "mc-dc": "MC-DropConnect",
    "ubood": "UBOOD",
    "page-hinkley": "Page-Hinkley",
    "adwin": "ADWIN",
    "kswin": "KSWIN",
    "cartpole": "CartPole",
    "pendulum": "Pendulum",
    "lunarlander": "LunarLander",
    "hopper": "Hopper",
    "halfcheetah": "HalfCheetah",
    "ant": "Ant",
    "humanoid": "Humanoid",
}

EDSVM_METHODS = (MONITOR, "edsvm", "pedm", "riqn", "lof", "iforest", "osvm")
DRIFTS = ("semantic", "noise")
RULES = ("page-hinkley", "adwin", "kswin")

# COTD with one setting changed, as (members, step).
VARIANTS = {
    "cotd-members-1": (1, 1),
    "cotd-members-2": (2, 1),
    "cotd": (5, 1),
    "cotd-members-10": (10, 1),
    "cotd-step-2": (5, 2),
    "cotd-step-5": (5, 5),
}
COTD_TABLE = (MONITOR, "cotd", "pedm", "dexter", "mc-dc", "ubood")
COTD_METHODS = tuple(dict.fromkeys((*COTD_TABLE, *VARIANTS)))
CONFIDENCES = (0.9, 0.95, 0.99, 0.999)
CHOSEN_CONFIDENCE = 0.99
TOUCHDOWN_STEPS = 10  # after the first contact with the ground, that count as part of it
