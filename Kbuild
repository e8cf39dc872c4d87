# SPDX-License-Identifier: GPL-2.0

# "make clean" does not read the configuration, and must work with any kernel.
ifdef CONFIG_MODULES
pct_lacking := $(shell $(CONFIG_SHELL) $(src)/module/requires.sh $(abspath $(objtree)))
$(if $(pct_lacking),$(error $(pct_lacking)))
endif

obj-m += pagecache_trace.o

pagecache_trace-y := $(addprefix module/, main.o \
	$(addprefix tracefs/, channel.o control.o trace.o tracefs.o) \
	$(addprefix hooks/, accesses.o cached_path.o calls.o causes.o changes.o dentries.o \
		frames.o hits.o hooks.o lookups.o page_state.o queues.o sleeps.o stuck.o \
		syscalls.o) \
	$(addprefix sample/, budget.o rates.o sampler.o unmap.o) \
	$(addprefix count/, cgroup_names.o counter.o counts.o file_names.o flush.o \
		recent.o rows.o table.o tasks.o waits.o) \
	$(addprefix walk/, children.o inodes.o layers.o mountpoints.o pages.o records.o \
		supers.o views.o walk.o) \
	$(addprefix lib/, alloc.o cgroups.o identity.o paths.o set.o))

ccflags-y += -I$(src)/module -I$(obj)
clean-files += pct_features.h

quiet_cmd_features = PROBE   $@
      cmd_features = $(CONFIG_SHELL) $< $@ $(objtree)/Module.symvers \
		     $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
		     $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE) \
		     -include $(srctree)/include/linux/compiler_types.h

$(obj)/pct_features.h: $(src)/module/features.sh $(objtree)/include/generated/autoconf.h
	$(call cmd,features)

$(addprefix $(obj)/, $(pagecache_trace-y)): $(obj)/pct_features.h
