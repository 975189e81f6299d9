# docs/building.md describes each target.
TARGET =
PREFIX = $(HOME)/.local
SECONDS = 600
ARGS =

ENV := $(CURDIR)/.env
export PATH := $(ENV)/build/bin:$(PATH)
PYTHON := .env/test/bin/python
ENVIRONMENTS := $(addprefix env-,build test arm fuzz bench)

# $(call compile,FOLDER,CMAKE OPTIONS,NINJA TARGETS)
define compile
@test -f $1/build.ninja || cmake -S . -B $1 -G Ninja -DCMAKE_PREFIX_PATH="$(ENV)/build" $2
@cmake --build $1 -- $3
endef
unit-tests = ctest --test-dir $1 --parallel $$(nproc) --output-on-failure --no-tests=error

# $(call test-build,FOLDER,CMAKE OPTIONS)
define test-build
$(call compile,$1,$2,weir unit-tests)
$(call unit-tests,$1)
WEIR="$(CURDIR)/$1/weir" $(PYTHON) -m pytest --numprocesses=logical $(ARGS)
endef

all: env-build
	$(call compile,build,,$(TARGET))

demo: all
	@examples/demo.sh build/weir build/demo

test: test-neon env-test
	$(call test-build,build)

test-neon: env-build env-arm
	$(call compile,build-neon,--toolchain cmake/aarch64.cmake,unit-tests)
	$(call unit-tests,build-neon)

sanitize: env-build env-test
	$(call test-build,build-sanitize,-DWEIR_SANITIZE="address;undefined")

tsan: env-build env-test
	$(call test-build,build-tsan,-DWEIR_SANITIZE=thread)

fuzz: env-build env-fuzz
	$(call compile,build-fuzz,--toolchain cmake/libfuzzer.cmake,fuzzers)
	scripts/fuzz build-fuzz $(SECONDS)

lint: env-build env-test
	$(call compile,build,,build.ninja)
	scripts/lint build

bench: all env-bench
	.env/bench/bin/python -m bench $(ARGS)

install: all
	cmake --install build --strip --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

package: all
	cd build && cpack

clean:
	rm -rf build build-* share

$(ENVIRONMENTS): env-%:
	@scripts/environment $*

.PHONY: all demo test test-neon sanitize tsan fuzz lint bench install package clean $(ENVIRONMENTS)
.NOTPARALLEL:
