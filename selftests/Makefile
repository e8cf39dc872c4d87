# SPDX-License-Identifier: GPL-2.0
#
# A kselftest collection, built outside the kernel tree. Tests are found by name, in
# the folders of TEST_DIRS:
#
#   NAME_test.c, NAME_test.sh   a test program
#   NAME_last_test.*            one that leaves its guest unfit for others, so it runs last
#   NAME_alone_test.*           one that needs a fresh guest too
#   slow/NAME_test.*            a test program, in place of those when SLOW=1
#   helpers/NAME.c              a program that tests run
#   preload/NAME.c              a library for LD_PRELOAD, built as helpers/NAME.so
#
# TESTS='NAME...' picks some; a NAME may have wildcards.

BUILD := $(abspath $(or $(PAGECACHETOP_BUILD),../build))
include qemu/cross.mk
OUTPUT := $(TARGET_BUILD)/selftests
COLLECTION := pagecache

# tools/testing/selftests of a kernel tree, 6.12 or later.
ifndef KSELFTEST
tools := $(or $(shell qemu/fetch tools),$(error cannot get kselftest; set KSELFTEST))
KSELFTEST := $(tools)/tools/testing/selftests
endif

TEST_DIRS := module listing acting top history hosts usage
find_test = $(foreach dir,$(if $(SLOW),slow,$(TEST_DIRS)), \
		$(wildcard $(dir)/$(1)_test.c $(dir)/$(1)_test.sh))
need_test = $(or $(strip $(call find_test,$(1))),$(error there is no $(1)_test.c or .sh))
sources := $(sort $(notdir $(foreach name,$(or $(TESTS),*),$(call need_test,$(name)))))
vpath %_test.c $(TEST_DIRS) slow
vpath %_test.sh $(TEST_DIRS) slow

helpers := $(patsubst %.c,$(OUTPUT)/%,$(wildcard helpers/*.c))
preloads := $(patsubst preload/%.c,$(OUTPUT)/helpers/%.so,$(wildcard preload/*.c))
images := $(addprefix $(OUTPUT)/images/,ext4 xfs btrfs)
shell_libraries := $(addprefix $(OUTPUT)/,$(wildcard lib/*.sh) lib/ktap_helpers.sh)
library := $(OUTPUT)/obj/lib.a

TEST_GEN_PROGS := $(basename $(filter %.c,$(sources)))
TEST_PROGS := $(addprefix $(OUTPUT)/,$(filter %.sh,$(sources)))
TEST_FILES := $(addprefix $(OUTPUT)/,helpers images lib source)
EXTRA_CLEAN := $(OUTPUT)
OVERRIDE_TARGETS := 1

include $(KSELFTEST)/lib.mk

# lib.mk's progress messages ignore "make -s".
ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
msg =
endif

packages := json-c libtracefs libtraceevent liburing fuse3
CFLAGS += -O1 -g -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	  -Wno-missing-field-initializers -iquote . -isystem $(KSELFTEST) \
	  $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(packages)))
LDLIBS += -pthread -Wl,--as-needed $(shell pkg-config --libs $(packages)) -lm

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: helpers images stress source_links product install_runner

all: $(TEST_PROGS) $(images) $(shell_libraries) source_links $(if $(TESTS),some_helpers,helpers)

helpers: $(helpers) $(preloads)
images: $(images)

# A helper that does not compile must not keep unrelated tests from running.
.PHONY: some_helpers
some_helpers: $(library)
	-$(Q)$(MAKE) -s -k helpers

$(OUTPUT)/obj/%.o: %.c
	$(call msg,CC,,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(library): $(patsubst %.c,$(OUTPUT)/obj/%.o,$(wildcard lib/*.c))
	$(Q)$(RM) $@
	$(Q)$(AR) rcs $@ $^

$(TEST_GEN_PROGS) $(helpers): $(OUTPUT)/%: $(OUTPUT)/obj/%.o $(library)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OUTPUT)/helpers/%.so: preload/%.c ../module/protocol.h
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -shared $< -o $@

# Not part of the collection: it is no program for a machine that does other work.
stress: $(OUTPUT)/stress $(images)

$(OUTPUT)/stress: $(patsubst %.c,$(OUTPUT)/obj/%.o,$(wildcard stress/*.c)) $(library)
	$(Q)$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OUTPUT)/%.sh: %.sh
	$(Q)install -D $< $@

$(OUTPUT)/lib/ktap_helpers.sh: $(KSELFTEST)/kselftest/ktap_helpers.sh
	$(Q)install -D $< $@

$(OUTPUT)/images/%: lib/make-image
	$(call msg,MKFS,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)lib/make-image $* $@

# What tests read from the source tree. Installing turns the links into copies.
source_links:
	$(Q)mkdir -p $(OUTPUT)/source/tools $(addprefix $(OUTPUT)/source/selftests/,golden unit usage)
	$(Q)for dir in $(patsubst ../%,%,$(wildcard $(addprefix ../,Documentation \
			tools/source tools/monitoring tools/packaging tools/perf selftests/golden/night.sql \
			selftests/unit/baseline-v1.json selftests/usage/promises))); do \
		ln -sfn $(abspath ..)/$$dir $(OUTPUT)/source/$$dir; \
	done

-include $(wildcard $(OUTPUT)/obj/*.d $(OUTPUT)/obj/*/*.d)

# The tests look beside themselves for the tool, and for the module of the running kernel (or of
# KDIR or KERNEL). PRODUCT=0 leaves that to $PAGECACHETOP and $PAGECACHE_TRACE_KO.
ifneq ($(PRODUCT),0)
TEST_FILES += $(addprefix $(OUTPUT)/,pagecachetop pagecachetop-http pagecache_trace.ko)
run_tests install: product
endif

product:
	$(Q)mkdir -p $(OUTPUT)
	$(Q)$(MAKE) -C .. all
	$(Q)cp $(addprefix $(TARGET_BUILD)/tools/,pagecachetop pagecachetop-http) \
		$$($(MAKE) -s -C .. module-path) $(OUTPUT)

# runner.sh looks for "settings" only inside the kernel tree.
run_tests: export kselftest_override_timeout := $(shell sed -n 's/^timeout=//p' settings)

# "make install INSTALL_PATH=DIR" gives DIR/run_kselftest.sh, as the kernel's own does.
ifdef INSTALL_PATH
install_root := $(abspath $(INSTALL_PATH))
install: override INSTALL_PATH := $(install_root)/$(COLLECTION)
install: install_runner
endif

install_runner:
	$(Q)mkdir -p $(install_root)
	$(Q)cp -R $(KSELFTEST)/kselftest $(KSELFTEST)/run_kselftest.sh $(install_root)
	$(Q)printf '$(COLLECTION):%s\n' $(notdir $(TEST_GEN_PROGS) $(TEST_PROGS)) \
		>$(install_root)/kselftest-list.txt
