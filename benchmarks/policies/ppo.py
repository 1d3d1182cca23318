"""Proximal policy optimisation (Schulman et al., 2017), sized for minutes on one core."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from ood_monitor.progress import Report
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.plants import make_plant

ROBOTS = 16  # stepped side by side, so that one pass of the network serves them all
HORIZON = 256  # steps of each robot between updates
EPOCHS, MINIBATCH, CLIP, TRACE_DECAY, LEARNING_RATE = 10, 512, 0.2, 0.95, 1.5e-3
LARGEST_DIVERGENCE = 0.04  # an update ends once the policy has moved this far, in nats


@dataclass(frozen=True)
class Recipe:
    """What differs between environments."""

    steps: int
    discount: float = 0.99
    exploration: float = 0.5  # first deviation of a continuous action, as a share of its limit
    inputs: int | None = None  # the policy sees this many of the first states; None for all
    reward_cap: float = np.inf  # speed past this earns nothing, which leaves a steady gait
    largest_pitch: float | None = None  # radians; past it a training episode ends


class Agent(nn.Module):
    """An actor and a critic on standardised states."""

    def __init__(self, environment: Environment, recipe: Recipe) -> None:
        super().__init__()
        inputs = recipe.inputs or len(environment.state_names)
        outputs = environment.choices or len(environment.action_names)
        self.discrete = environment.discrete
        self.actor, self.critic = _network(inputs, outputs, 0.01), _network(inputs, 1, 1.0)
        self.log_deviation = nn.Parameter(torch.full((outputs,), recipe.exploration).log())
        self.mean, self.scale = torch.zeros(inputs), torch.ones(inputs)
        self._square, self._batches = torch.zeros(inputs), 0

    def standardise(self, states: Tensor) -> Tensor:
        """Turn raw states into the networks' input."""
        return (states[..., : len(self.mean)] - self.mean) / self.scale

    def learn_scales(self, states: Tensor) -> None:
        """Fold a batch of raw states into the running mean and scale."""
        seen = states[..., : len(self.mean)].flatten(0, -2)
        self._batches += 1
        self.mean.lerp_(seen.mean(0), 1 / self._batches)
        self._square.lerp_(seen.square().mean(0), 1 / self._batches)
        self.scale = (self._square - self.mean.square()).clamp(min=1e-4).sqrt()

    def policy(self, inputs: Tensor) -> Distribution:
        """Return the distribution of actions, continuous ones as shares of their limit."""
        output = self.actor(inputs)
        if self.discrete:
            return Categorical(logits=output, validate_args=False)
        return Independent(Normal(output, self.log_deviation.exp(), validate_args=False), 1, False)


def _network(inputs: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = [nn.Linear(inputs, 64), nn.Linear(64, 64), nn.Linear(64, outputs)]
    for layer, gain in zip(layers, (1.4, 1.4, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class _Batch(NamedTuple):
    """Experience, shaped (HORIZON, ROBOTS, ...)."""

    states: Tensor
    actions: Tensor
    next_states: Tensor
    rewards: Tensor
    failed: Tensor  # 1 where the episode ended by itself: nothing more is earned
    done: Tensor  # 1 there, and at the time limit


class _Fleet:
    def __init__(self, environment: Environment, recipe: Recipe, seed: int) -> None:
        self._environment, self._recipe = environment, recipe
        self._plants = [make_plant(environment) for _ in range(ROBOTS)]
        seeds = np.random.SeedSequence(seed).generate_state(ROBOTS).tolist()
        self._states = np.array([p.reset(s) for p, s in zip(self._plants, seeds, strict=True)])
        self._ages = [0] * ROBOTS

    def collect(self, agent: Agent) -> _Batch:
        environment, rows = self._environment, []
        for _ in range(HORIZON):
            states = torch.tensor(self._states, dtype=torch.float32)
            actions = agent.policy(agent.standardise(states)).sample()
            commands = (
                actions if agent.discrete else actions.clamp(-1, 1) * environment.action_limit
            )
            results = map(self._step, range(ROBOTS), commands.reshape(ROBOTS, -1).double().numpy())
            columns = (np.array(column, np.float32) for column in zip(*results, strict=True))
            rows.append((states, actions, *map(torch.from_numpy, columns)))
        return _Batch(*map(torch.stack, zip(*rows, strict=True)))

    def _step(self, robot: int, command: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        plant, recipe = self._plants[robot], self._recipe
        state, reward, failed = plant.step(command, None)
        if recipe.largest_pitch:
            failed |= (
                abs(state[self._environment.state_names.index("pitch")]) > recipe.largest_pitch
            )
        self._ages[robot] += 1
        done = failed or self._ages[robot] == self._environment.episode_steps
        self._states[robot] = plant.reset(None) if done else state
        if done:
            self._ages[robot] = 0
        return state, min(reward, recipe.reward_cap), failed, done


def train_agent(environment: Environment, recipe: Recipe, seed: int, report: Report) -> Agent:
    """Train for about `recipe.steps` steps, with a learning rate that falls to zero."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    agent, fleet = Agent(environment, recipe), _Fleet(environment, recipe, seed)
    optimiser = torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)
    updates = max(1, recipe.steps // (ROBOTS * HORIZON))
    with torch.no_grad():
        batch = fleet.collect(agent)
    agent.learn_scales(batch.states)
    # Returns in this unit stay within a few of zero, which the critic can reach quickly.
    unit = 0.5 * float(batch.rewards.abs().mean()) / (1 - min(recipe.discount, 0.99))
    for update in range(updates):
        with torch.no_grad():
            batch = fleet.collect(agent)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        _improve(agent, optimiser, batch._replace(rewards=batch.rewards / unit), recipe.discount)
        if update < 0.8 * updates:
            agent.learn_scales(batch.states)
        report(f"Training {environment.name}", update + 1, updates)
    return agent


def _improve(
    agent: Agent, optimiser: torch.optim.Optimizer, batch: _Batch, discount: float
) -> None:
    inputs, actions = agent.standardise(batch.states).flatten(0, 1), batch.actions.flatten(0, 1)
    with torch.no_grad():
        advantages, returns = _advantages(agent, batch, discount)
        before = agent.policy(inputs).log_prob(actions)
    for _ in range(EPOCHS):
        divergence = 0.0
        for rows in torch.randperm(len(inputs)).view(-1, MINIBATCH):
            log_ratio = agent.policy(inputs[rows]).log_prob(actions[rows]) - before[rows]
            ratio, advantage = log_ratio.exp(), advantages[rows]
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            error = agent.critic(inputs[rows])[:, 0] - returns[rows]
            optimiser.zero_grad()
            (error.square() - gain).mean().backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0, foreach=True)
            optimiser.step()
            divergence += (ratio - 1 - log_ratio).sum().item() / len(inputs)
        if divergence > LARGEST_DIVERGENCE:
            break


def _advantages(agent: Agent, batch: _Batch, discount: float) -> tuple[Tensor, Tensor]:
    """Return standardised generalised advantage estimates, and the critic's targets."""
    values = agent.critic(agent.standardise(batch.states))[..., 0]
    ahead = agent.critic(agent.standardise(batch.next_states))[..., 0] * (1 - batch.failed)
    advantages = batch.rewards + discount * ahead - values
    for step in reversed(range(HORIZON - 1)):
        advantages[step] += discount * TRACE_DECAY * (1 - batch.done[step]) * advantages[step + 1]
    standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    return standardised.flatten(), (advantages + values).flatten()
