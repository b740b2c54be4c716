# A thin front for CMake's presets, with a conda-forge environment under build/.
ENV := $(CURDIR)/build/env
CMAKE := "$(ENV)/bin/cmake"
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) >/dev/null && echo $(tool))))
JOBS ?= $(shell nproc)
PRESET ?= release
PREFIX ?= $(HOME)/.local
ARGS ?= tests/models/tiny_decoder.onnx --num-splits 4 --output build/tiny_decoder_splits --verify

.PHONY: build run test bench install package clean

build: build/$(PRESET)/build.ninja
	@$(CMAKE) --build build/$(PRESET) --parallel $(JOBS) --target onnxsplit_cli >&2

run: build
	@build/bin/onnxsplit $(ARGS)

test: build/$(PRESET)/build.ninja
	$(CMAKE) --build build/$(PRESET) --parallel $(JOBS) --target onnxsplit_tests
	"$(ENV)/bin/ctest" --test-dir build/$(PRESET) --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_ARGS)

bench: build build/tools/.ready
	$(CMAKE) --build build/$(PRESET) --target range_copy
	$(or $(PYTHON),build/tools/bin/python) tools/bench/bench.py $(BENCH_ARGS)

install: build
	$(CMAKE) --install build/$(PRESET) --prefix "$(PREFIX)"

package: build
	"$(ENV)/bin/cpack" --config build/$(PRESET)/CPackConfig.cmake -B build

clean:
	rm -rf build

build/$(PRESET)/build.ninja: build/env/.ready CMakePresets.json
	@$(CMAKE) --preset $(PRESET) >&2 && touch $@

build/env/.ready: third_party/environment.yml
build/tools/.ready: third_party/tools.yml
build/env/.ready build/tools/.ready:
	$(if $(CONDA),,$(error Install micromamba, mamba or conda, and put it on PATH))
	@rm -rf $(@D)
	@$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $< >&2
	@touch $@
