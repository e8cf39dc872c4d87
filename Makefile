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

.PHONY: all module module-path tool selftests clean

all: module tool

# Building

ifdef KERNEL
kernel_dir := $(or $(shell $(QEMU)/fetch $(KERNEL)),$(error cannot get kernel $(KERNEL)))
KDIR := $(kernel_dir)/build
toolchain := $(QEMU)/toolchain $(kernel_dir)
else
KDIR ?= /lib/modules/$(shell uname -r)/build
endif

release = $(or $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null), \
	$(error no kernel headers in $(KDIR): install linux-headers-$(shell uname -r), or set KDIR))
module_dir = $(BUILD)/$(release)

# kbuild writes beside the sources before Linux 6.13, so each kernel gets links to them.
module:
	@mkdir -p $(module_dir)/module
	@exec 9>$(module_dir)/.lock; flock 9; \
	find $(module_dir)/module -xtype l -delete; \
	cp -sf $(CURDIR)/Kbuild $(module_dir); \
	cp -sf $(CURDIR)/module/* $(module_dir)/module; \
	$(toolchain) $(MAKE) -C $(KDIR) M=$(module_dir) modules

module-path:
	@echo $(module_dir)/pagecache_trace.ko

tool:
	@mkdir -p $(BUILD)/tools
	@flock $(BUILD)/tools/.lock $(MAKE) -C tools O=$(BUILD)/tools

selftests:
	@mkdir -p $(BUILD)/selftests
	@flock $(BUILD)/selftests/.lock $(MAKE) -C selftests

clean:
	rm -rf $(BUILD)

# Guests. Each of these targets installs the Debian packages that it lacks.

KERNELS ?= 6.1 6.12 backports
GUEST_KERNEL := $(or $(KERNEL),6.12)
JOBS ?= 2
RUN_TESTS = $(QEMU)/run-tests --tests '$(TESTS)' --jobs $(JOBS)

.PHONY: guest demo shell test test-slow test-harness lint

guest:
	@$(QEMU)/packages build guest demo
	@$(MAKE) -s -j$$(nproc) all KERNEL=$(GUEST_KERNEL)

demo: guest
	@$(QEMU)/run $(GUEST_KERNEL) selftests/qemu/demo

shell: guest
	@$(QEMU)/run --interactive $(GUEST_KERNEL) 'exec bash --rcfile selftests/qemu/shellrc'

test:
	@$(QEMU)/packages build guest test
	@$(RUN_TESTS) --kernels '$(KERNELS)'

test-slow:
	@$(QEMU)/packages build guest test
	@$(RUN_TESTS) --kernels '$(KERNELS)' --slow --memory 6G --silence 3600

test-harness:
	@$(QEMU)/packages build guest
	@$(QEMU)/test-harness Stock

lint:
	@$(QEMU)/packages build guest test lint
	@.ci/lint $(CHECKS)
