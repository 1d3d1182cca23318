"""A trained agent's most likely action, as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.policies.ppo import Agent
from ood_monitor.files import atomic_output
from ood_monitor.sim.environments import Environment


def export_policy(agent: Agent, environment: Environment, path: Path) -> None:
    """Write a graph from `observation` (float32, batch x states) to `action`."""
    limit = environment.action_limit
    arrays = {name: value.numpy() for name, value in agent.actor.state_dict().items()}
    arrays |= {"mean": agent.mean.numpy(), "scale": agent.scale.numpy()}
    arrays["seen"] = np.arange(len(agent.mean))
    node = helper.make_node
    nodes = [
        node("Gather", ["observation", "seen"], ["states"], axis=1),
        node("Sub", ["states", "mean"], ["centred"]),
        node("Div", ["centred", "scale"], ["inputs"]),
        node("Gemm", ["inputs", "0.weight", "0.bias"], ["sum1"], transB=1),
        node("Tanh", ["sum1"], ["hidden1"]),
        node("Gemm", ["hidden1", "2.weight", "2.bias"], ["sum2"], transB=1),
        node("Tanh", ["sum2"], ["hidden2"]),
        node(
            "Gemm", ["hidden2", "4.weight", "4.bias"], ["output"], transB=1, alpha=limit, beta=limit
        ),
    ]
    describe = helper.make_tensor_value_info
    if environment.discrete:
        nodes.append(node("ArgMax", ["output"], ["action"], axis=1, keepdims=0))
        action = describe("action", TensorProto.INT64, ["batch"])
    else:
        arrays |= {"low": np.array(-limit, np.float32), "high": np.array(limit, np.float32)}
        nodes.append(node("Clip", ["output", "low", "high"], ["action"]))
        action = describe("action", TensorProto.FLOAT, ["batch", len(environment.action_names)])
    observation = describe(
        "observation", TensorProto.FLOAT, ["batch", len(environment.state_names)]
    )
    weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    graph = helper.make_graph(nodes, environment.id, [observation], [action], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    with atomic_output(path) as draft:
        onnx.save(model, draft)
