"""How a switch is judged. ros2_control's types are in no wheel: see also test_ready_robots.py."""

import sys
from types import SimpleNamespace as Fields

import pytest

from ood_monitor.ros.reactions import checks


class Request(Fields):
    __module__ = "manager.request"


@pytest.fixture
def states():
    return {"policy": "active"}


@pytest.fixture
def check(monkeypatch, states):
    """The check of a switch from `policy` to `hold`, whose questions are answered from `states`."""
    listing = Fields(
        client=Fields(service_is_ready=lambda: True),
        restart=lambda _: None,
        send=lambda *_: None,
        answer=lambda: Fields(controller=[Fields(name=n, state=s) for n, s in states.items()]),
    )
    monkeypatch.setattr(checks, "Line", lambda *_: listing)
    monkeypatch.setitem(sys.modules, "manager", Fields(ListControllers=Fields(Request=dict)))
    return checks.Controllers(None, "/manager", SWITCH)


SWITCH = Request(activate_controllers=["hold"], deactivate_controllers=["policy"])


@pytest.mark.parametrize("refusal", ["", "It refuses."], ids=["humble", "jazzy"])
def test_whatever_the_reply_the_policy_is_switched_off_first_and_the_rest_follows(
    check, states, refusal
):
    assert check.narrowed(SWITCH) == SWITCH
    check.answered(0, refusal)
    assert check.lacking(0) == "`hold` is not loaded. `policy` is active."
    assert check.misfit(0) == "There is no controller `hold`. Loaded: policy."
    assert vars(check.narrowed(SWITCH)) == vars(SWITCH) | {"activate_controllers": []}
    states.update(policy="inactive", hold="inactive")
    assert (check.lacking(1), check.misfit(1)) == ("`hold` is inactive.", "")
    assert vars(check.narrowed(SWITCH)) == vars(SWITCH) | {"deactivate_controllers": []}
    states.update(hold="active")
    assert check.lacking(2) == ""
