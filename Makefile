# Each target first installs what it lacks: system packages, and a virtual environment in .venv.

PYTHON ?= python3
JOBS ?= $(shell nproc)
BIN := .venv/bin
BUILD := build/release
C_FILES = $(shell find protocol src daemon client tests bench -name '*.[ch]' 2>/dev/null)

.PHONY: demo test lint format sanitize test-versions install clean

demo: install
	$(BIN)/python examples/demo.py

test: EXTRAS := [test]
test: install
	ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	$(BIN)/python -m pytest -q

lint format: EXTRAS := [test,lint]
lint format: PACKAGES := clang-format-19 clang-tidy-19
lint: install
	@echo clang-format; clang-format-19 --dry-run --Werror $(C_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -P $(JOBS) -n 1 clang-tidy-19 -p $(BUILD) --quiet --extra-arg=-fno-caret-diagnostics

format: install
	@clang-format-19 -i $(C_FILES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

# The Check suites under AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize: install
	cmake -S . -B build/sanitize -G Ninja -DPIJIT_SANITIZE=ON \
	    -DPython_EXECUTABLE=$(abspath $(BIN))/python
	cmake --build build/sanitize --target suites
	ctest --test-dir build/sanitize --output-on-failure -j $(JOBS)

test-versions: install
	scripts/test-versions.sh

# Builds with CMake, incrementally, and installs pijit in .venv.
install:
	@PYTHON=$(PYTHON) scripts/setup.sh $(PACKAGES)
	@echo "Building pijit in $(BUILD)"
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-build-isolation \
	    --config-settings build-dir=$(BUILD) --config-settings cmake.define.PIJIT_TESTS=ON \
	    '.$(EXTRAS)'

clean:
	rm -rf build dist .venv
