# Needs Rust, a C compiler, make and Python. Other tools go into TOOLS when a target first needs them.
PREFIX ?= /usr/local
MODEL ?= bindings/c/samples/xor_model
PROFILE ?= release
TOOLS ?= target/tools

BUILD := target/$(PROFILE:dev=debug)
STAGE := $(CURDIR)/target/stage
CHECKERS := $(abspath $(TOOLS))/checkers
REFERENCE := $(abspath $(TOOLS))/reference
LANGUAGES := $(abspath $(TOOLS))/languages
BINDINGS := c csharp ruby
PLATFORMS := aarch64 musl windows
FUZZ_SECONDS ?= 600
# Optimised Rust branches on the unused payloads of enums, which valgrind would report as undefined values.
VALGRIND := valgrind --quiet --fair-sched=yes --error-exitcode=1 --leak-check=full --child-silent-after-fork=yes \
  --undef-value-errors=no --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect
DIST := $(CURDIR)/target/dist
REFERENCE_PYTHON := TF_CPP_MIN_LOG_LEVEL=3 $(REFERENCE)/bin/python
C_SOURCES := $(shell find bindings/c tests benches include/tenrill -name '*.c' -o -name '*.cc' -o -name '*.h')
export PYTHONDONTWRITEBYTECODE := 1
export PATH := $(LANGUAGES)/bin:$(PATH)

# $(call in_bindings,TARGET,BINDINGS)
in_bindings = for binding in $(2); do $(MAKE) -C bindings/$$binding $(1) PREFIX='$(STAGE)' DIST='$(DIST)' \
  OUT='$(CURDIR)/target/bindings/'$$binding CMAKE='$(CHECKERS)/bin/cmake' || exit; done

.PHONY: build install stage demo samples dist test conformance clients lint format bench bench-ops bench-bindings \
  generated signatures models languages clean fuzz test-valgrind test-nehalem $(PLATFORMS:%=test-%)

build:
	cargo build --locked --profile $(PROFILE)

install: build
	sh scripts/install.sh $(BUILD) '$(DESTDIR)$(PREFIX)'

# The demo and the tests use the library as it is installed.
stage: build
	sh scripts/install.sh $(BUILD) '$(STAGE)'

demo: stage
	$(CC) -std=c11 -Wall -Werror -O1 -I'$(STAGE)/include' bindings/c/samples/demo.c -o target/demo \
	  -L'$(STAGE)/lib' -Wl,-rpath,'$(STAGE)/lib' -ltenrill
	target/demo '$(MODEL)'

samples: stage $(CHECKERS)/ready languages
	$(call in_bindings,samples,$(BINDINGS))

# A tarball, a NuGet package and a gem.
dist: stage languages
	$(call in_bindings,dist,$(BINDINGS))

# $(call ctest,FOLDER,CMAKE OPTIONS)
define ctest
	$(CHECKERS)/bin/cmake -S tests -B $(1) --log-level=WARNING $(2)
	$(CHECKERS)/bin/cmake --build $(1) --parallel 2 -- --quiet
	$(CHECKERS)/bin/ctest --test-dir $(1) --output-on-failure --no-tests=error
endef

test: stage $(CHECKERS)/ready languages
	cargo test --locked --workspace
	TENRILL_ISA=avx2 cargo test --locked --workspace --lib --test rewrites
	TENRILL_ISA=portable cargo test --locked --workspace --lib --test rewrites
	$(call ctest,target/ctest,-DPREFIX='$(STAGE)')

test-valgrind: stage $(CHECKERS)/ready
	sh scripts/debian.sh valgrind:valgrind
	$(call ctest,target/ctest-valgrind,-DLIBRARY='$(STAGE)/lib/libtenrill.so' -DRUNNER='$(VALGRIND)')

# An x86-64 CPU without AVX.
test-nehalem: stage $(CHECKERS)/ready
	sh scripts/debian.sh qemu-x86_64:qemu-user
	$(call ctest,target/ctest-nehalem,-DLIBRARY='$(STAGE)/lib/libtenrill.so' -DRUNNER='qemu-x86_64 -cpu Nehalem')

$(PLATFORMS:%=test-%): test-%: $(CHECKERS)/ready
	sh scripts/platform.sh $* $(PROFILE) '$(abspath $(TOOLS))'

# ONLY picks targets.
fuzz: $(REFERENCE)/ready
	sh scripts/fuzz.sh '$(abspath $(TOOLS))' $(FUZZ_SECONDS) $(or $(ONLY),$(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs))))

conformance: stage clients $(CHECKERS)/ready $(REFERENCE)/ready
	$(call ctest,target/ctest-reference,-DREFERENCE=ON -DPREFIX='$(REFERENCE)/c' -DSWAP_PREFIX='$(STAGE)')
	$(REFERENCE_PYTHON) tests/conformance/abi.py '$(STAGE)' '$(REFERENCE)/c'
	$(REFERENCE_PYTHON) tests/conformance/interchange.py '$(STAGE)/lib/libtenrill.so'
	$(REFERENCE_PYTHON) tests/conformance/training.py '$(STAGE)/lib/libtenrill.so'
	$(REFERENCE_PYTHON) tests/conformance/run_ops.py '$(STAGE)/lib/libtenrill.so'
	$(REFERENCE_PYTHON) tests/conformance/run_gradients.py '$(STAGE)/lib/libtenrill.so'

# Two other projects' own test suites. They need Node.js or micromamba, a C++ compiler and pkg-config.
clients: stage
	sh tests/clients/tfjs_node.sh '$(STAGE)' '$(TOOLS)/tfjs-node'
	sh tests/clients/rust_crate.sh '$(STAGE)' '$(TOOLS)/rust-crate'

lint: $(CHECKERS)/ready languages
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-features --all-targets -- -D warnings
	$(CHECKERS)/bin/clang-format --dry-run -Werror $(C_SOURCES)
	$(CHECKERS)/bin/shellcheck .ci/run scripts/*.sh tests/*/*.sh bindings/*/tests/*/*.sh
	$(CHECKERS)/bin/ruff format --check
	$(CHECKERS)/bin/ruff check
	$(CHECKERS)/bin/mypy --strict --ignore-missing-imports --allow-untyped-calls --cache-dir target/mypy scripts benches
	$(call in_bindings,lint,csharp ruby)
	rubocop --config bindings/ruby/.rubocop.yml tests/models/*.rb

format: $(CHECKERS)/ready languages
	cargo fmt --all
	$(CHECKERS)/bin/clang-format -i $(C_SOURCES)
	$(CHECKERS)/bin/ruff format
	$(call in_bindings,format,csharp ruby)

# ONLY picks workloads or ops by name, with wildcards.
bench: stage $(REFERENCE)/ready
	$(REFERENCE_PYTHON) benches/compare.py '$(STAGE)/lib/libtenrill.so' '$(REFERENCE)/c/lib/libtensorflow.so' $(ONLY)

bench-ops: stage $(REFERENCE)/ready
	$(REFERENCE_PYTHON) tests/conformance/run_ops.py '$(STAGE)/lib/libtenrill.so' $(ONLY) --time small
	$(REFERENCE_PYTHON) tests/conformance/run_ops.py '$(STAGE)/lib/libtenrill.so' $(ONLY) --time large

bench-bindings: stage languages
	$(call in_bindings,bench,$(BINDINGS))

# include/tenrill.h, docs/ops.md, and the bindings' per-op wrappers.
generated: build
	TENRILL_UPDATE=1 cargo test --locked --test project
	python3 -m scripts.wrappers $(BUILD)/libtenrill.so

signatures: $(REFERENCE)/ready
	$(REFERENCE_PYTHON) scripts/update_signatures.py '$(REFERENCE)/c/lib/libtensorflow.so' >target/signatures.txt
	mv target/signatures.txt src/op/signatures.txt

models: stage $(REFERENCE)/ready languages
	$(REFERENCE_PYTHON) scripts/make_models.py
	TENRILL_LIBRARY='$(STAGE)/lib/libtenrill.so' ruby -Ibindings/ruby/lib tests/models/classifier.rb

$(CHECKERS)/ready: scripts/tools.sh
	sh scripts/tools.sh checkers '$(CHECKERS)'

$(REFERENCE)/ready: scripts/tools.sh
	sh scripts/tools.sh reference '$(REFERENCE)'

languages:
	sh scripts/languages.sh '$(LANGUAGES)'

clean:
	rm -rf target
