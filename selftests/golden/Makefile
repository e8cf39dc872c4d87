# SPDX-License-Identifier: GPL-2.0
#
# The real tool, on this machine, against recorded answers of the module.
#
#   make run_tests    compare its output with the *.txt here, and run the cases of the programs
#   make update       rewrite the *.txt; then read the difference
#
# With SANITIZE=1, the tool is built with ASan and UBSan, in a directory of its own.
#
# "record" makes machine/ anew, in a guest.

BUILD := $(abspath $(or $(PAGECACHETOP_BUILD),../../build))
ifdef SANITIZE
BUILD := $(BUILD)/sanitized
tool_flags := CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
endif
export PAGECACHETOP_BUILD := $(BUILD)
O := $(BUILD)/golden
programs := acting grouping labels needs new-count recorder screen why
flags := -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -Wno-unused-parameter -fPIC -shared

.PHONY: all run_tests update tool

all: $(O)/module.so $(O)/machine.so

run_tests: all tool
	@status=0; ./compare *.txt || status=1; \
	for program in $(programs); do ./$$program || status=1; done; exit $$status

update: all tool
	@./compare --update *.txt

tool:
	@$(MAKE) -C ../.. tool $(tool_flags)

$(O)/module.so: module.c answers.c answers.h ../../module/protocol.h
$(O)/machine.so: machine.c
$(O)/%.so:
	@mkdir -p $(@D)
	$(CC) $(flags) $(filter %.c,$^) -o $@
