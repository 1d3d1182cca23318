"""What each score means, for a reader who has not met the detectors."""

from collections.abc import Sequence

_MEANINGS = {
    "score": "All detectors together. Higher is stranger.",
    "dynamics": "Asks whether the robot moved as its commands predict.",
    "regime": "Asks whether the last seconds look like training, in level and in vibration.",
    "cotd": "Asks whether networks that learned healthy steps can reproduce this one.",
    "edsvm": "Asks whether a step looks more like a healthy one or a deliberately disturbed one.",
}


def explain_scores(detectors: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return a label and a sentence for the overall score, and for each detector's."""
    labels = {"score": "overall score"} | {name: f"{name} score" for name in detectors}
    return {name: {"label": label, "meaning": _MEANINGS[name]} for name, label in labels.items()}
