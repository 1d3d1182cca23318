"""The figures that the two papers report, as text.

Our copy of the EDSVM paper has lost some decimal points and one digit. They are put back where
only one reading is possible; a question mark follows the likelier of two.
"""

EDSVM_ENVIRONMENTS = ("cartpole", "lunarlander", "hopper", "halfcheetah", "humanoid")
_EDSVM = {
    "returns semantic": "0.03 -3.72 -1.10 -3.10 -4.40",
    "returns noise": "-0.01 -0.52 -0.01 -1.50 -1.20",
    "edsvm semantic": "0.83 0.61 0.57 0.74 0.69",
    "pedm semantic": "1.00 0.55 0.54 0.56 0.62",
    "riqn semantic": "0.59 0.60 0.49 0.50 0.53",
    "lof semantic": "0.51 0.53 0.52 0.49 0.50",
    "iforest semantic": "0.51? 0.52 0.49 0.50 0.50",
    "osvm semantic": "0.53 0.57 0.45 0.42 0.60",
    "edsvm noise": "0.81 0.99 0.99 0.59 0.99",
    "pedm noise": "0.85 0.67 0.84 0.55 0.50",
    "riqn noise": "0.59 0.55 0.52 0.54 0.50",
    "lof noise": "0.51 0.51 0.50 0.50 0.51",
    "iforest noise": "0.51 0.50 0.50 0.50 0.50",
    "osvm noise": "0.53 0.82 0.82 0.49 0.85",
    "page-hinkley semantic": "24.3? 105.6 2.3 53.9? 606.1",
    "page-hinkley semantic false": "2.8 4.5 1.7 2.0 3.4",
    "adwin semantic": "567.1 867.6 151 832.5 1510.7",
    "adwin semantic false": "1.1 1.3 0.3 0.3 0.8",
    "kswin semantic": "2633.4 2857.5 2935.5 2363.0 2746.8",
    "kswin semantic false": "9.9 11.6 25.5 8.7 8.5",
    "page-hinkley noise": "9.7? 1.2 1.2 99.7 8",
    "page-hinkley noise false": "2.6 3.9 2.2 1.7 4.5",
    "adwin noise": "610.9 39 35.8 1693.2 45.4",
    "adwin noise false": "1.3 1.2 0.3 0.5 1.3",
    "kswin noise": "2466.2 2697.3 2880.6 2449.7 2761.3",
    "kswin noise false": "10.6 11.3 24.6 9.0 9.3",
}

COTD_ENVIRONMENTS = ("lunarlander", "ant", "pendulum", "cartpole")
COTD_CELLS = ("overall", "state", "environment", "parameters", "actions")
_COTD = {
    "lunarlander cotd": "0.807 0.852 0.762 0.714 0.809",
    "lunarlander pedm": "0.648 - 0.648 0.632 0.663",
    "lunarlander dexter": "0.657 - 0.657 0.581 0.733",
    "lunarlander mc-dc": "0.589 0.610 - 0.548 -",
    "lunarlander ubood": "0.761 0.850 - 0.583 -",
    "ant cotd": "0.875 0.936 0.814 0.860 0.768",
    "ant pedm": "0.799 - 0.799 0.853 0.744",
    "ant dexter": "0.671 - 0.671 0.512 0.829",
    "ant mc-dc": "0.624 0.606 - 0.641 -",
    "ant ubood": "0.627 0.877 - 0.376 -",
    "pendulum cotd": "0.765 0.797 0.733 0.696 0.770",
    "pendulum pedm": "0.706 - 0.706 0.700 0.712",
    "pendulum dexter": "0.697 - 0.697 0.579 0.814",
    "pendulum mc-dc": "0.607 0.598 - 0.625 -",
    "pendulum ubood": "0.753 0.823 - 0.614 -",
    "cartpole cotd": "0.759 0.771 0.747 0.737 0.757",
    "cartpole pedm": "0.691 - 0.691 0.647 0.733",
    "cartpole dexter": "0.706 - 0.706 0.633 0.779",
    "cartpole mc-dc": "0.713 0.694 - 0.750 -",
    "cartpole ubood": "0.725 0.755 - 0.669 -",
}


def edsvm_figure(row: str, environment: str) -> str:
    """Return a figure of the EDSVM paper's tables, or "" if it has none."""
    return _EDSVM[row].split()[EDSVM_ENVIRONMENTS.index(environment)] if row in _EDSVM else ""


def cotd_figure(environment: str, method: str, cell: str) -> str:
    """Return a figure of the COTD paper's Table 3, or "" if it has none."""
    row = _COTD.get(f"{environment} {method}")
    return row.split()[COTD_CELLS.index(cell)].strip("-") if row else ""
