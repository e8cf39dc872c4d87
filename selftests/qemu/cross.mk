# SPDX-License-Identifier: GPL-2.0
#
# With a KERNEL for arm64, everything is cross-built. Programs go to TARGET_BUILD.

TARGET_BUILD := $(BUILD)

ifneq ($(findstring -arm64,$(KERNEL)),)
TARGET_BUILD := $(BUILD)/arm64
userland := $(or $(shell $(dir $(lastword $(MAKEFILE_LIST)))fetch userland), \
	$(error cannot get the libraries of arm64))

export ARCH := arm64
export CROSS_COMPILE := aarch64-linux-gnu-
export CPPFLAGS := --sysroot=$(userland)
export LDFLAGS := --sysroot=$(userland)
export PKG_CONFIG_SYSROOT_DIR := $(userland)
export PKG_CONFIG_LIBDIR := $(userland)/usr/lib/aarch64-linux-gnu/pkgconfig
endif
