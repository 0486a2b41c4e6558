OUT ?= out/demo
SEED ?= 0
BIN := .venv/bin
SOURCES := CMakeLists.txt package.xml setup.py pyproject.toml constraints.txt \
	$(shell find vt_bridge_ros cmake config launch msg scripts srv -name __pycache__ -prune -o -type f -print)

# A sourced ROS installation, or another environment's ROS wheels, must not mix with those in .venv.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
# Without cached bytecode, importing lerobot takes several times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install

demo: install
	@exec $(BIN)/vt-bridge demo --out "$(OUT)" --seed "$(SEED)"

# Tests with a deadline on the wall clock get the computer to themselves. The others share its cores.
ALONE := test/checks/drill/test_drill.py test/latency test/launching test/nodes/graph/test_other_computers.py \
	test/nodes/guard/test_guard_in_real_time.py test/nodes/test_recorder.py

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(addprefix --ignore ,$(ALONE))
	$(BIN)/pytest $(ALONE)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

$(BIN)/uv:
	python=$$(scripts/find-python) && "$$python" -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: $(SOURCES) | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --constraint constraints.txt \
		--reinstall-package vt-bridge-ros ".[ros,dev]"
	touch $@
