# SPDX-License-Identifier: GPL-2.0
#
# The real tool, on this machine, against recorded answers of the module.
#
#   make run_tests    compare its output with the *.txt here, and run the cases of "recorder"
#   make update       rewrite those; then read the difference
#
# "record" makes machine/ anew, in a guest.

BUILD := $(abspath $(or $(PAGECACHETOP_BUILD),../../build))
O := $(BUILD)/golden
flags := -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -Wno-unused-parameter -fPIC -shared

.PHONY: all run_tests update tool

all: $(O)/module.so $(O)/machine.so

run_tests: all tool
	@status=0; ./compare $(BUILD) *.txt || status=1; ./recorder $(BUILD) && exit $$status

update: all tool
	@./compare --update $(BUILD) *.txt

tool:
	@$(MAKE) -C ../.. tool

$(O)/module.so: module.c answers.c answers.h ../../module/protocol.h
$(O)/machine.so: machine.c
$(O)/%.so:
	@mkdir -p $(@D)
	$(CC) $(flags) $(filter %.c,$^) -o $@
