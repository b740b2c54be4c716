# A thin front for CMake's presets and pip. All that they need is fetched into build/.
ENV := $(CURDIR)/build/env
CMAKE := "$(ENV)/bin/cmake"
PYTHON ?= python3
JOBS ?= $(shell nproc)
PRESET ?= release
PREFIX ?= $(HOME)/.local
RELEASE := JOBS=$(JOBS) build/bootstrap/bin/python tools/setup/release.py
ARGS ?= tests/models/tiny_decoder.onnx --num-splits 4 --output build/tiny_decoder_splits --verify

.PHONY: build run test ctest pytest bench bench-pipeline bench-ray install package wheel wheels venv clean
# The targets share one CMake folder, and each builds in parallel by itself.
.NOTPARALLEL:

build: build/$(PRESET)/build.ninja
	@$(CMAKE) --build build/$(PRESET) --parallel $(JOBS) --target onnxsplit_cli >&2

run: build
	@build/bin/onnxsplit $(ARGS)

test: ctest $(if $(filter release,$(PRESET)),pytest)

ctest: build/$(PRESET)/build.ninja
	$(CMAKE) --build build/$(PRESET) --parallel $(JOBS) --target onnxsplit_tests
	"$(ENV)/bin/ctest" --test-dir build/$(PRESET) --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_ARGS)

pytest: venv
	build/venv/bin/python -m pytest $(PYTEST_ARGS)

# Unlike the other targets, this one defaults to the Python in build/tools, which has onnx.
bench: build build/tools/.ready
	$(CMAKE) --build build/$(PRESET) --target range_copy
	$(if $(filter file,$(origin PYTHON)),build/tools/bin/python,$(PYTHON)) tools/bench/bench.py $(BENCH_ARGS)

bench-pipeline: venv
	build/venv/bin/python tools/bench/run_shards.py $(BENCH_ARGS)

bench-ray: venv
	build/venv/bin/python -m pip install --quiet "$$(ls build/onnxsplit-*.whl)[ray]"
	tools/isolated build/venv/bin/python tools/bench/run_on_ray.py $(BENCH_ARGS)

install: build
	$(RELEASE) "$(PREFIX)" copy

package: build
	$(RELEASE) build archive

wheel: build
	rm -f build/onnxsplit-*.whl
	$(RELEASE) build wheel

wheels: build/bootstrap/.ready
	$(RELEASE) build/dist wheel archive --targets $(TARGET)

# A virtual environment with the wheel, and with what its tests need.
venv: wheel
	test -x build/venv/bin/pip || $(PYTHON) -m venv build/venv
	build/venv/bin/python -m pip install --quiet --force-reinstall --no-deps build/onnxsplit-*.whl
	build/venv/bin/python -m pip install --quiet "$$(ls build/onnxsplit-*.whl)[test]"

clean:
	rm -rf build

build/$(PRESET)/build.ninja: build/env/.ready CMakePresets.json build/$(if $(filter release,$(PRESET)),sources,tools)/.ready
	@$(CMAKE) --preset $(PRESET) >&2 && touch $@

build/env/.ready: third_party/environment.yml
build/tools/.ready: third_party/tools.yml
build/env/.ready build/tools/.ready: | build/bootstrap/.ready
	@build/bootstrap/bin/python tools/setup/environment.py $< $(@D)

build/sources/.ready: third_party/sources.yml | build/bootstrap/.ready
	@build/bootstrap/bin/python tools/setup/sources.py libraries && touch $@

build/bootstrap/.ready: third_party/bootstrap.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("Python 3.10 or later is needed; name one with PYTHON=")'
	@$(PYTHON) -m venv --clear $(@D) >&2
	@$(@D)/bin/python -m pip install --quiet --requirement $< >&2
	@touch $@
