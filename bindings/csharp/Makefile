# Needs the .NET 8 SDK. PREFIX is an installed library, OUT takes all build products, and DIST takes the package.
ROOT := $(abspath ../..)
PREFIX ?= $(ROOT)/target/stage
OUT ?= $(ROOT)/target/csharp
DIST ?= $(ROOT)/target/dist

export ArtifactsPath := $(OUT)
export DOTNET_CLI_HOME := $(OUT)/home
export DOTNET_CLI_TELEMETRY_OPTOUT := 1
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE := 1
export DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK := 1
export DOTNET_GENERATE_ASPNET_CERTIFICATE := false
export DOTNET_NOLOGO := 1
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT := 1
# No build server or worker outlives its command.
export DOTNET_CLI_USE_MSBUILD_SERVER := 0
export MSBUILDDISABLENODEREUSE := 1
export UseSharedCompilation := false

OPTIONS := --configuration Release --verbosity quiet -consoleLoggerParameters:NoSummary
XOR_MODEL := $(ROOT)/bindings/c/samples/xor_model
# $(call run,PROJECT)
run = LD_LIBRARY_PATH='$(PREFIX)/lib' dotnet '$(OUT)/bin/$(1)/release/$(1).dll'

.PHONY: test samples dist test-dist lint format bench guide
# The targets build the same projects into the same folder.
.NOTPARALLEL:

test: guide
	dotnet build tests/Unit $(OPTIONS)
	$(call run,Unit) '$(ROOT)' $(ONLY)
	dotnet build tests/Guide $(OPTIONS)
	cd '$(OUT)/guide' && $(call run,Guide) >printed.txt && diff expected.txt printed.txt

guide:
	rm -rf '$(OUT)/guide' && mkdir -p '$(OUT)/guide'
	awk -v folder='$(OUT)/guide' -f tests/Guide/extract.awk '$(ROOT)/docs/csharp.md'

samples:
	dotnet build samples/Samples.slnf $(OPTIONS)
	$(call run,Hello)
	$(call run,TrainAndSave) '$(OUT)/trained_model'
	$(call run,LoadAndPredict) '$(XOR_MODEL)'
	$(call run,EagerTape)

dist:
	dotnet pack src/Tenrill $(OPTIONS) --output '$(DIST)' -property:NativeLibrary='$(PREFIX)/lib/libtenrill.so'

test-dist: dist
	sh tests/Package/run.sh '$(DIST)' '$(XOR_MODEL)'

lint:
	dotnet format Tenrill.sln --verify-no-changes
	! grep -rnE --include='*.cs' '^.{121}' .

format:
	dotnet format Tenrill.sln

bench:
	dotnet build bench $(OPTIONS)
	$(call run,Bench)
