# PREFIX holds an installed library, OUT gets all that is built, and DIST gets the gem. All three are absolute.
ROOT := $(abspath ../..)
PREFIX ?= $(ROOT)/target/stage
OUT ?= $(ROOT)/target/ruby
DIST ?= $(ROOT)/target/dist
# Debian puts Ruby's version in the program's name.
RBS ?= $(shell ruby -e 'print RbConfig::CONFIG["ruby_install_name"].sub("ruby", "rbs")')

LIBRARY := $(PREFIX)/lib/libtenrill.so
RUBY := TENRILL_LIBRARY='$(LIBRARY)' ruby -w -Ilib
RUBOCOP := rubocop --cache-root '$(OUT)/rubocop' --format quiet
GEM = $(shell ruby -e 'print Gem::Specification.load("tenrill.gemspec").file_name')
MODEL := $(ROOT)/bindings/c/samples/xor_model

.PHONY: test samples dist test-dist lint format bench

test:
	$(RUBY) -e 'Dir["test/*_test.rb"].each { |file| require "./#{file}" }'
	$(RUBY) test/signatures.rb

samples:
	$(RUBY) samples/hello.rb
	$(RUBY) samples/train.rb '$(OUT)/trained_model'
	$(RUBY) samples/predict.rb '$(MODEL)'
	$(RUBY) samples/eager.rb

dist:
	rm -rf '$(OUT)/gem'
	mkdir -p '$(OUT)/gem' '$(DIST)'
	cp -R lib sig '$(ROOT)/LICENSE' '$(OUT)/gem'
	cp '$(ROOT)/docs/ruby.md' '$(OUT)/gem/README.md'
	cp '$(LIBRARY)' '$(OUT)/gem/lib/tenrill/native'
	gem build --quiet -C '$(OUT)/gem' '$(CURDIR)/tenrill.gemspec' --output '$(DIST)/$(GEM)'

test-dist: dist
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cp -R samples/predict.rb '$(MODEL)' "$$folder" && \
	  cd "$$folder" && GEM_HOME="$$folder/gems" gem install --local --no-document '$(DIST)/$(GEM)' && \
	  env -i PATH="$$PATH" GEM_HOME="$$folder/gems" ruby predict.rb xor_model

lint:
	$(RUBOCOP)
	$(RBS) -I sig validate --silent

format:
	$(RUBOCOP) --autocorrect

bench:
	$(RUBY) bench/run.rb
