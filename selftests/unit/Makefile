# SPDX-License-Identifier: GPL-2.0
#
# Tests of the tool's pure code, on this machine, under ASan and UBSan.
#
#   make run_tests [SEED=N]
#   make fuzz [DURATION=SECONDS]    the same properties, driven by libFuzzer
#   make sampling                   a benchmark of the error that sampling adds to sizing

O ?= $(abspath $(or $(PAGECACHETOP_BUILD),../../build))/unit
DURATION ?= 60
CLANG ?= clang

ifndef KSELFTEST
tools := $(or $(shell ../qemu/fetch tools),$(error cannot get kselftest; set KSELFTEST))
KSELFTEST := $(tools)/tools/testing/selftests
endif

under_test := $(wildcard ../../tools/lib/*.c)
under_test += $(addprefix ../../tools/containers/,cgroup-names.c naming.c)
under_test += $(addprefix ../../tools/,source/records.c cmd/baseline-file.c output/output.c)
under_test += $(addprefix ../../tools/,labels/catalog.c warm/ranges-file.c)
under_test += $(filter-out %/chart.c %/heat.c %/prediction.c %/sizing.c %/workloads.c, \
			  $(wildcard ../../tools/mrc/*.c))
tests := $(wildcard *_test.c)
objects := $(patsubst %.c,$(O)/%.o,$(notdir $(under_test)) properties.c random.c)
vpath %.c $(dir $(under_test))

flags := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -O1 -g -Wall -Wextra -Werror \
	 -Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers \
	 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	 -iquote ../../tools -isystem $(KSELFTEST) \
	 $(patsubst -I%,-isystem %,$(shell pkg-config --cflags json-c mount))
libs := $(shell pkg-config --libs json-c mount)
programs := $(patsubst %.c,$(O)/%,$(tests))

.SECONDARY:
.PHONY: all run_tests fuzz sampling

all: $(programs)

run_tests: $(programs)
	@status=0; for test in $^; do $$test 2>&1 || status=1; done; exit $$status

$(programs): %: %.o $(objects)
	$(CC) $(flags) $^ $(libs) -o $@

# This test provides the rest of sys/ itself.
$(O)/mounts_test: $(O)/mounts.o $(O)/mount-table.o
vpath mount%.c ../../tools/sys

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(flags) -MMD -MP -c $< -o $@

$(O)/fuzzer: fuzz.c properties.c $(under_test) $(wildcard *.h ../../tools/*/*.h) Makefile
	@mkdir -p $(@D)
	$(CLANG) $(flags) -fsanitize=fuzzer $(filter %.c,$^) $(libs) -o $@

fuzz: $(O)/fuzzer
	@mkdir -p $(O)/corpus
	@cp *.json $(O)/corpus
	$< -max_total_time=$(DURATION) -max_len=1024 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(O)/ $(O)/corpus

sampling:
	@mkdir -p $(O)
	$(CC) $(filter-out -f%,$(flags)) -O2 sampling.c $(under_test) $(libs) -o $(O)/sampling
	@$(O)/sampling

-include $(wildcard $(O)/*.d)
