from contextlib import closing
from importlib.util import find_spec

import pytest

HAS_ROS = all(find_spec(name) for name in ("rclpy", "ood_monitor.msg"))


class _WithoutRos(pytest.Module):
    def collect(self):
        pytest.skip("needs rclpy and this package's messages: install the `ros` extra")


def pytest_pycollect_makemodule(module_path, parent):
    return None if HAS_ROS else _WithoutRos.from_parent(parent, path=module_path)


def _graph(folder):
    from support.ros import Graph

    with closing(Graph(folder)) as graph:
        yield graph


@pytest.fixture
def graph(tmp_path):
    """A ROS graph of this test's own."""
    yield from _graph(tmp_path)


@pytest.fixture(scope="module")
def shared_graph(tmp_path_factory):
    """A ROS graph whose processes serve a whole module."""
    yield from _graph(tmp_path_factory.mktemp("graph"))
