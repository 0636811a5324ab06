PYTHON ?= python3
TORCH ?= torch==2.13.0
OTHER_TORCH ?= 2.14.1
VENV ?= .venv
CLANG ?= clang++

export PATH := $(abspath $(VENV))/bin:$(PATH)
export TORCH_ACT_BUILD_DIR ?= build/dev

BUILD := python setup.py --quiet build_ext --inplace
PIP := python -m pip install --quiet
CPP := $(shell find csrc examples tests -name '*.h' -o -name '*.cpp')

# Those that start no other process, and need no package but torch.
ARM_TORCH_FILES := $(patsubst %,operators/test_%.py,accuracy errors functional gates layers layouts operators training) \
  models/test_fusion.py post_ops quantized
ARM_TORCH_TESTS ?= $(ARM_TORCH_FILES) -k '$(ARM_TORCH_SLICE)'
ARM_TORCH_SLICE := (not portable and not compile and not opcheck and not in_graphs and not graph_tools and not threads) \
  and (silu or gelu or softplus or relu6 or not (torch.float or torch.bfloat or torch.int or torch.uint))

.PHONY: build wheel generate demo docs lint format sweep benchmark coefficients clean
.PHONY: test test-large test-clang test-sanitized test-installs test-arm test-arm-torch test-x86
.PHONY: test-kernels test-pool test-generated test-architectures test-macos test-wheel test-fuzz

$(VENV)/.base:
	$(PYTHON) -m venv $(VENV)
	$(PIP) '$(TORCH)' numpy 'setuptools>=77' 'cmake>=3.24' ninja
	$(PIP) --no-build-isolation --editable .
	touch $@

# An extra of pyproject.toml, such as $(VENV)/.with-test.
$(VENV)/.with-%: $(VENV)/.base pyproject.toml
	$(PIP) --no-build-isolation --editable '.[$*]'
	touch $@

build: $(VENV)/.base
	$(BUILD)

# $(call with_tools,NAME,packages,script) runs a script in a new environment, which has no torch.
define with_tools
	$(PYTHON) -m venv --clear build/$(1)-tools
	build/$(1)-tools/bin/python -m pip install --quiet $(2)
	PATH="$(CURDIR)/build/$(1)-tools/bin:$$PATH" python $(3)
endef

# For PYTHON, and for the releases of torch in TORCHES or else for all.
wheel:
	$(call with_tools,wheel,auditwheel build packaging patchelf,tools/build_wheel.py $(TORCHES))

# The generator reads the kernels' parameters from a build, and writes C++ for the next.
generate: build $(VENV)/.with-lint
	python tools/generate.py
	$(BUILD)

demo: build
	python examples/demo.py

docs: build $(VENV)/.with-docs
	sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs
	cp build/docs/README.html build/docs/index.html

test: build $(VENV)/.with-test
	python -m pytest --numprocesses 2 $(PYTEST_ARGS)

test-large: build $(VENV)/.with-test
	python -m pytest -m large

test-generated: build $(VENV)/.with-test
	GENERATED_CASES=$(or $(CASES),5000) python -m pytest --numprocesses 2 tests/models/test_generated.py \
	  tests/formulas/test_generated_functions.py

test-architectures: build $(VENV)/.with-test
	python tools/check_architectures.py

# $(call test_variant,NAME,variables for the build,variables for the tests) leaves the usual build alone.
define test_variant
	$(2) TORCH_ACT_BUILD_DIR=build/$(1)/cmake python setup.py --quiet build --build-lib build/$(1)/site
	cd build/$(1)/site && $(3) PYTHONPATH=$$PWD python -m pytest --numprocesses 2 $(CURDIR)/tests $(PYTEST_ARGS)
endef

test-clang: $(VENV)/.with-test
	$(call test_variant,clang,CXX=$(CLANG) CMAKE_ARGS=-DACT_WERROR=ON)

# Python is not built with the sanitizer, so its runtime is preloaded, and Python's own leaks are ignored.
SANITIZED = LD_PRELOAD="$(shell $(CXX) -print-file-name=libasan.so) $(shell $(CXX) -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16 UBSAN_OPTIONS=print_stacktrace=1

test-sanitized: $(VENV)/.with-test
	$(call test_variant,sanitized,CMAKE_ARGS=-DACT_SANITIZE=ON,$(SANITIZED))

POOL_SOURCES := tests/memory/page_pool_test.cpp csrc/ops/memory/page_pool.cpp csrc/kernels/runtime/system.cpp

# ThreadSanitizer cannot start where addresses are as random as recent kernels make them.
test-pool:
	mkdir -p build
	for sanitizer in address,undefined thread; do \
	  $(CXX) -std=c++20 -O1 -g -Icsrc -fsanitize=$$sanitizer -fno-sanitize-recover=all $(POOL_SOURCES) -o build/pool_test \
	  && setarch -R build/pool_test || exit; done

# It starts from a short formula for each step. What it has learned stays in build/fuzz/corpus for the next run.
test-fuzz: $(VENV)/.base
	CXX=$(CLANG) cmake -S . -B build/fuzz -G Ninja -DACT_SANITIZE=ON -DACT_FUZZ=ON
	cmake --build build/fuzz --target fuzz_parser
	mkdir -p build/fuzz/corpus
	for step in $$(grep -rhoP '(kName|\.name) = "\K\w+' csrc/kernels/activations); do \
	  for sources in s0 s0,t1 s0,t1,t2 s0,t1,t2,2; do \
	    printf "add<t0,t1>;$$step<$$sources>" > build/fuzz/corpus/$$step$$sources; done; done
	build/fuzz/tests/kernels/fuzz_parser -max_total_time=$(or $(FUZZ_SECONDS),300) -artifact_prefix=build/fuzz/ \
	  -dict=tests/kernels/parser.dict build/fuzz/corpus

test-installs:
	$(call with_tools,install,build packaging uv,tools/check_installs.py '$(TORCH)' $(OTHER_TORCH))

test-wheel:
	$(call with_tools,install,packaging uv,tools/check_installs.py '$(TORCH)')

test-arm: $(VENV)/.base
	python tools/emulate.py arm

test-kernels: build
	cmake --build $(TORCH_ACT_BUILD_DIR) --target kernel_test
	$(TORCH_ACT_BUILD_DIR)/tests/kernels/kernel_test
	python tools/hot_loops.py $(TORCH_ACT_BUILD_DIR)

test-x86: build
	python tools/emulate.py x86

# Emulated, so slow: a slice of the tests, on every instruction set that the emulated CPU has.
test-arm-torch: $(VENV)/.base
	tools/arm_torch.sh $(ARM_TORCH_TESTS)

# It only compiles: nothing here can run the result.
test-macos: $(VENV)/.with-macos
	cmake -S . -B build/macos -G Ninja --toolchain tools/macos.cmake -DACT_WERROR=ON
	cmake --build build/macos --target act_kernels

lint: build $(VENV)/.with-test $(VENV)/.with-lint
	ruff check .
	ruff format --check .
	mypy
	clang-format --dry-run --Werror $(CPP)
	python tools/tidy.py $(TORCH_ACT_BUILD_DIR)

format: $(VENV)/.with-lint
	ruff check --fix --select I .
	ruff format .
	clang-format -i $(CPP)

# Name functions or instruction sets in ONLY to sweep just those.
sweep: build $(VENV)/.with-lint
	cmake --build $(TORCH_ACT_BUILD_DIR) --target sweep
	python tools/worst_inputs.py $(TORCH_ACT_BUILD_DIR)/tests/kernels/sweep $(ONLY)
	python tools/generate.py

AGAINST_EAGER = python benchmarks/functions.py --peers eager
AT_128_MB = $(AGAINST_EAGER) --fresh-memory --sizes 33554432 --functions relu silu gelu

benchmark: export PYTHONPATH := tools
benchmark: build $(VENV)/.with-benchmark
	python benchmarks/functions.py
	for dtype in float64 bfloat16 float16; do $(AGAINST_EAGER) --sizes 65536 --dtype $$dtype || exit; done
	$(AGAINST_EAGER) --sizes 65536 --threads 2 --json build/benchmarks/two_threads.json
	$(AT_128_MB) --json build/benchmarks/our_huge_pages.json
	THP_MEM_ALLOC_ENABLE=1 $(AT_128_MB) --json build/benchmarks/huge_pages.json
	TORCH_ACT_HUGE_PAGES=0 $(AT_128_MB) --json build/benchmarks/small_pages.json
	python benchmarks/rows.py
	python benchmarks/rows.py --dtype bfloat16
	python benchmarks/quantized.py
	python benchmarks/fused.py
	python benchmarks/formulas.py
	$(PIP) --no-deps timm diffusers importlib_metadata zipp pillow requests urllib3 idna charset_normalizer
	python benchmarks/survey.py
	python benchmarks/taken.py
	-python benchmarks/harmless.py
	python benchmarks/accuracy.py
	-$(PIP) 'zentorch==2.13.*'
	python benchmarks/models.py
	python benchmarks/compiled.py
	python examples/int8_pt2e.py
	python examples/training.py
	python examples/own_activation.py
	python examples/physics_informed.py
	python benchmarks/plots.py
	python benchmarks/tables.py

coefficients: $(VENV)/.with-fit $(VENV)/.with-lint
	python tools/fit_coefficients.py
	clang-format -i csrc/kernels/math/coefficients.h

clean:
	rm -rf build torch_act/lib $(VENV)
