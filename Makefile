# SPDX-License-Identifier: GPL-2.0
#
# "make help" lists the targets. The module's own rules are in Kbuild.

MAKEFLAGS += --no-print-directory
SHELL := /bin/bash
.SHELLFLAGS := -e -o pipefail -c

BUILD ?= $(or $(PAGECACHETOP_BUILD),build)
override BUILD := $(abspath $(BUILD))
export PAGECACHETOP_BUILD := $(BUILD)

QEMU := $(CURDIR)/selftests/qemu
TARGET_BUILD := $(BUILD)

.DELETE_ON_ERROR:
.PHONY: all module module-path tool selftests clean

all: module tool

# Building

# The source of a package has no selftests.
ifdef KERNEL
include $(QEMU)/cross.mk
kernel_dir := $(or $(shell $(QEMU)/fetch $(KERNEL)),$(error cannot get kernel $(KERNEL)))
KDIR := $(kernel_dir)/build
toolchain := $(QEMU)/toolchain $(kernel_dir)
else
KDIR ?= /lib/modules/$(shell uname -r)/build
endif

release = $(or $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null), \
	$(error no kernel headers in $(KDIR): install linux-headers-$(shell uname -r), or set KDIR))
module_dir = $(BUILD)/$(release)
# Kbuild checks this too, but its message is buried among the kernel's own errors.
lacking = $(if $(release),$(shell sh module/requires.sh $(KDIR)))

# kbuild writes beside the sources before Linux 6.13, so each kernel gets links to them.
module:
	$(if $(lacking),$(error $(lacking)))
	@mkdir -p $(module_dir)/module
	@exec 9>$(module_dir)/.lock; flock 9; \
	find $(module_dir)/module -xtype l -delete; \
	cp -sf $(CURDIR)/Kbuild $(module_dir); \
	cp -Rsf $(CURDIR)/module/* $(module_dir)/module; \
	$(toolchain) $(MAKE) -C $(KDIR) M=$(module_dir) modules

module-path:
	@echo $(module_dir)/pagecache_trace.ko

tool:
	@mkdir -p $(TARGET_BUILD)/tools
	@flock $(TARGET_BUILD)/tools/.lock $(MAKE) -C tools O=$(TARGET_BUILD)/tools

selftests:
	@mkdir -p $(TARGET_BUILD)/selftests
	@flock $(TARGET_BUILD)/selftests/.lock $(MAKE) -C selftests $(SELFTEST_GOALS)

clean:
	rm -rf $(BUILD)

# Guests. Each of these targets installs the Debian packages that it lacks.

KERNELS ?= 6.12 6.1 backports
# These test the tool's own logic, so they run on the first kernel only.
ONCE ?= baseline check containers labels library lock perf prometheus promises recipes recording replay \
	restore screen selecting selection serve stalls top_command top_many_files usage
# These are slow, and test what seldom changes, so "make test" leaves them to "make test-kernels".
LONG ?= labels nfs perf prometheus promises recipes serve
GUEST_KERNEL := $(or $(KERNEL),6.12)
JOBS ?= 2
RUN_TESTS = $(QEMU)/run-tests --tests '$(TESTS)' --jobs $(JOBS)
# Tests that TESTS names run on every kernel.
selection = $(if $(TESTS),,--once '$(ONCE)' --long '$(LONG)' $(1))

.PHONY: guest demo shell test test-slow test-runtimes test-debug test-debug-rt test-rt test-arm64
.PHONY: test-kernels test-numa test-fleet test-harness test-series test-all stress bench fuzz lint

guest:
	@$(QEMU)/packages build guest demo
	@$(MAKE) -s -j$$(nproc) all KERNEL=$(GUEST_KERNEL)

demo: guest
	@$(QEMU)/run $(GUEST_KERNEL) selftests/qemu/demo

shell: guest
	@$(QEMU)/run --interactive $(GUEST_KERNEL) 'exec bash --rcfile selftests/qemu/shellrc'

test: KERNELS = 6.12
test:
	@$(QEMU)/packages build guest test
	@$(RUN_TESTS) --kernels '$(KERNELS)' $(call selection,--part quick)

# REST=1 leaves out what "make test" runs.
test-kernels:
	@$(QEMU)/packages build guest test
	@$(RUN_TESTS) --kernels '$(KERNELS)' $(call selection,$(if $(REST),--part rest --no-host))

test-slow:
	@$(QEMU)/packages build guest test
	@$(QEMU)/fetch runtimes >/dev/null
	@$(RUN_TESTS) --kernels '$(KERNELS)' --slow --memory 6G --silence 3600

test-runtimes: TESTS = runtimes
test-runtimes:
	@$(QEMU)/packages build guest test
	@$(QEMU)/fetch runtimes >/dev/null
	@$(RUN_TESTS) --kernels $(GUEST_KERNEL) --slow --no-host --memory 2G

test-numa: TESTS = inside
test-numa:
	@$(QEMU)/packages build guest test
	@$(RUN_TESTS) --kernels $(GUEST_KERNEL) --no-host --append numa=fake=2

test-fleet:
	@$(QEMU)/packages build guest test
	@$(MAKE) -s -C selftests/golden all tool
	@PATH=$$($(QEMU)/fetch fleet)/env/bin:$$($(QEMU)/fetch servers)/usr/bin:$$PATH selftests/golden/fleet

test-debug:
	@$(QEMU)/packages build guest test stress debug
	@$(RUN_TESTS) --kernels debug --no-host --memory 2G
	@$(MAKE) stress KERNEL=debug DURATION=60

# By default, the tests that between them reach every hook.
test-debug-rt: TESTS ?= counts events eviction hooks parallel size stuck top wait
test-debug-rt:
	@$(QEMU)/packages build guest test stress debug
	@$(RUN_TESTS) --kernels debug-rt --no-host
	@$(MAKE) stress KERNEL=debug-rt DURATION=60

test-rt:
	@$(QEMU)/packages build guest test stress
	@$(RUN_TESTS) --kernels 6.12-rt --no-host
	@$(MAKE) stress KERNEL=6.12-rt DURATION=60

test-arm64: KERNELS = 6.12-arm64 6.12-arm64-16k
test-arm64:
	@$(QEMU)/packages build guest test cross
	@KCFLAGS=-Werror $(RUN_TESTS) --kernels '$(KERNELS)' --no-host

# One at a time, as each takes the machine's CPUs.
test-all:
	@$(MAKE) -j1 -k lint test-kernels test-debug test-debug-rt test-rt test-arm64 test-series \
		test-slow test-numa test-fleet test-harness test-install test-package stress fuzz ONCE=
	@$(MAKE) test-package PACKAGE=rpm

SEED ?= $(shell echo $$RANDOM)
DURATION ?= 600

stress:
	@$(QEMU)/packages build guest test stress
	@$(MAKE) -s -j$$(nproc) all selftests SELFTEST_GOALS=stress KERNEL=$(GUEST_KERNEL)
	@$(QEMU)/run --cpus 4 --timeout $$(($(DURATION) + 800)) --results $(BUILD)/results/stress \
		$(GUEST_KERNEL) '$(TARGET_BUILD)/selftests/stress $(SEED) $(DURATION)'

bench:
	@$(QEMU)/packages build guest test bench
	@$(MAKE) -s -j$$(nproc) all selftests SELFTEST_GOALS='helpers images' KERNEL=$(GUEST_KERNEL)
	@selftests/bench/run $(GUEST_KERNEL) $(BENCH)

fuzz:
	@$(QEMU)/packages build guest fuzz
	@$(MAKE) -s -C selftests/unit fuzz DURATION=$(DURATION)

test-harness:
	@$(QEMU)/packages build guest debug
	@$(QEMU)/test-harness $(CASES)

# Kernels between those of KERNELS, as far as Debian's archive has them.
SERIES ?= 7.2

test-series:
	@$(MAKE) test-kernels KERNELS='$(SERIES)'

lint:
	@$(QEMU)/packages build guest test lint
	@.ci/lint $(CHECKS)

include tools/packaging/install.mk

.PHONY: help
help:
	@echo 'all           the module and the tool, in build/; KDIR=DIR for another kernel'
	@echo 'module, tool  one of them; KERNEL=6.12 for a kernel of the guests'
	@echo 'install       both, and the perf script; takes PREFIX and DESTDIR'
	@echo 'install-dkms  the module through DKMS; use with install-tool'
	@echo 'uninstall     undo either'
	@echo 'deb, rpm      packages, in build/deb/ or build/rpm/'
	@echo 'demo, shell   a tour of the product, or a root shell, in a guest'
	@echo 'test          the host tests, and most selftests on Linux 6.12; takes KERNELS and TESTS'
	@echo 'test-kernels  the host tests, and all selftests on Linux 6.12, 6.1 and the newest'
	@echo 'test-debug    the selftests and a short stress, with KASAN, lockdep and kmemleak'
	@echo 'test-rt       the same, on PREEMPT_RT'
	@echo 'test-arm64    the selftests on arm64, with pages of 4 and of 16 KiB'
	@echo 'test-all      every test there is; it takes hours'
	@echo 'stress        everything at once; takes KERNEL, SEED and DURATION'
	@echo 'bench         the benchmarks, in a guest; takes KERNEL and BENCH'
	@echo 'lint          the static checks'
	@echo 'clean         remove build/'
	@echo 'Documentation/internals/testing.rst has the other test targets.'
