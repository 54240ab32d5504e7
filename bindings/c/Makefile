# PREFIX is an installed Tenrill, OUT a folder for what is built, and DIST the folder of the packages.
CMAKE ?= cmake
CFLAGS := -std=c11 -O2 -Wall -Wextra -Werror
SAMPLES := hello predict train custom_op demo
ROOT := $(abspath ../..)
RELEASE := tenrill-$(shell sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/Cargo.toml)-linux-$(shell uname -m)
TARBALL := $(DIST)/$(RELEASE).tar.gz

# $(call compile,PREFIX,ARGUMENTS)
compile = $(CC) $(CFLAGS) $(2) -Wl,-rpath,$(1)/lib $$(PKG_CONFIG_PATH=$(1)/lib/pkgconfig pkg-config --cflags --libs tenrill)

# $(call run_samples,FOLDER)
run_samples = cd $(1) && ./hello && ./predict $(CURDIR)/samples/xor_model && ./train trained && ./predict trained \
  && ./custom_op ./libplugin.so && ./demo $(CURDIR)/samples/xor_model

.PHONY: samples test dist test-dist bench

samples:
	$(CMAKE) -S samples -B $(OUT)/cmake -DCMAKE_PREFIX_PATH=$(PREFIX) --log-level=WARNING
	$(CMAKE) --build $(OUT)/cmake -- --quiet
	$(call run_samples,$(OUT)/cmake)
	mkdir -p $(OUT)/pkg-config
	for name in $(SAMPLES); do $(call compile,$(PREFIX),samples/$$name.c -o $(OUT)/pkg-config/$$name) || exit; done
	$(call compile,$(PREFIX),-shared -fPIC samples/plugin.c -o $(OUT)/pkg-config/libplugin.so)
	$(call run_samples,$(OUT)/pkg-config)

# The guide's C blocks, in order, are one program, which must print its text blocks.
test:
	mkdir -p $(OUT)
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' ../../docs/c.md >$(OUT)/guide.c
	sed -n '/^```text$$/,/^```$$/{/^```/!p}' ../../docs/c.md >$(OUT)/guide.txt
	cd $(OUT) && $(call compile,$(PREFIX),guide.c -o guide) && ./guide | diff guide.txt -

dist:
	mkdir -p $(DIST)
	tar -czf $(TARBALL) --owner=0 --group=0 --transform='s,^,$(RELEASE)/,S' -C $(PREFIX) bin include lib -C $(ROOT) LICENSE

test-dist: dist
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT \
	  && tar -xzf $(TARBALL) -C "$$home" --strip-components=1 \
	  && $(call compile,"$$home",samples/predict.c -o "$$home/predict") \
	  && env -i "$$home/predict" samples/xor_model \
	  && env -i "$$home/bin/tenrill" show samples/xor_model

bench:
	mkdir -p $(OUT)
	$(call compile,$(PREFIX),benchmark.c -o $(OUT)/benchmark)
	$(OUT)/benchmark
