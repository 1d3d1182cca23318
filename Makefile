# Every target installs what it needs, at the versions pinned in requirements/.
PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
LOCK := requirements/lock.txt
# Older pips apply the first variable to build tools too, and newer ones the second.
INSTALL := PIP_CONSTRAINT=$(LOCK) PIP_BUILD_CONSTRAINT=$(LOCK) $(BIN)/pip install -qq --no-compile
# The ROS tests run against the clock, so all other work gives way to them.
NICE := nice -n 15

export OMP_NUM_THREADS ?= 1
export OPENBLAS_NUM_THREADS ?= 1
# Container images often set this. Every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup demo test lint test-core test-ros test-policies test-installs lock
.PHONY: test-jazzy test-kilted test-oldest test-wheel test-git test-lerobot

help:
	@echo "make demo           a simulated robot, a fault and the stop"
	@echo "make setup          install everything into $(VENV)"
	@echo "make test           lint, types and tests"
	@echo "make test-installs  other ways to install, on other Pythons; needs micromamba"
	@echo "make test-lerobot   the plugin against the real LeRobot; needs micromamba"
	@echo "make test-policies  the slow tests of the code that trained the shipped policies"
	@echo "make bench-NAME     a figure of docs/figures.md; ARGS=--help lists its sizes"
	@echo "make lock           pin again, after a change of dependencies"

$(VENV)/.package: pyproject.toml setup.py CMakeLists.txt package.xml $(LOCK) $(wildcard msg/*.msg)
	@echo "Installing into $(VENV) and generating the ROS messages. This takes a minute or two."
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) -e ".[ros,sim]"
	touch $@

# By name, so that pip finds the package installed and does not generate the messages again.
$(VENV)/.extras: $(VENV)/.package
	$(INSTALL) "ood_monitor[cluster,dev,formats,train]"
	touch $@

setup: $(VENV)/.extras

demo: $(VENV)/.package
	$(BIN)/ood-monitor demo

test: test-core test-ros lint

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(NICE) $(BIN)/mypy

POLICY_TESTS := test/bench/test_policies.py
test-core: setup
	$(NICE) $(BIN)/pytest -q -n 2 --dist loadfile --ignore test/ros --ignore $(POLICY_TESTS)

test-policies: setup
	$(BIN)/pytest -q $(POLICY_TESTS)

test-ros: setup
	$(BIN)/pytest -q test/ros

test-lerobot:
	$(NICE) scripts/test-lerobot

# Each of these runs only what its environment could break. `test` runs everything once.
test-installs: test-jazzy test-kilted test-oldest test-wheel test-git

# Ubuntu 22.04's Python, pip and setuptools, numpy 1, and the oldest rclpy that has wheels.
OLD_RCLPY_TESTS := $(addprefix test/ros/test_,launch.py polling.py reaction_fields.py \
	monitor_node.py::test_from_a_fault_to_a_stop_an_incident_a_restart_and_a_reset \
	monitor_node.py::test_the_model_changes_while_inactive_and_a_bad_one_holds_the_robot \
	gate_joints.py)
test-jazzy:
	scripts/test-install robot 3.10 jazzy test/test_install.py $(OLD_RCLPY_TESTS)

# The newest Python, where numpy 1 has no wheel.
test-kilted:
	scripts/test-install robot 3.14 kilted test/test_install.py test/ros/test_launch.py

# Every library at its lower bound, and no ROS.
RUNTIME_TESTS := $(addprefix test/,analysis/test_timeline.py model recordings robot \
	inputs/test_coverage.py inputs/test_survey.py safety/test_gate.py \
	python/test_monitor.py test_doctor.py test_install.py test_reactions_file.py)
test-oldest:
	$(NICE) scripts/test-install sdist 3.10 oldest $(RUNTIME_TESTS)

# As a user installs it, then the demo, away from the checkout. `git` installs the last commit.
test-wheel test-git: test-%:
	scripts/test-install $* 3.11 lock test/test_install.py

bench-%: setup
	$(BIN)/python -m benchmarks.$* $(ARGS)

bench-cotd bench-edsvm: bench-%: setup
	$(BIN)/python -m benchmarks.papers $* $(ARGS)

PIN := $(BIN)/uv pip compile -q --no-header --no-annotate --python-version 3.10 pyproject.toml
SLIM := requirements/slim.in
lock:
	$(PIN) --universal --all-extras requirements/messages.in -o $(LOCK)
	$(PIN) --universal $(SLIM) requirements/kilted.in requirements/colcon.in \
		-c $(LOCK) -o requirements/kilted.txt
	$(PIN) --universal $(SLIM) requirements/jazzy.in requirements/colcon.in \
		-o requirements/jazzy.txt
	$(PIN) $(SLIM) requirements/oldest.in --resolution lowest-direct -o requirements/oldest.txt
