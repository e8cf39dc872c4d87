#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# requires.sh KDIR: print the first thing that the module needs and this kernel lacks, if any.
# It runs no compiler, so that Kbuild, the Makefile and DKMS can all ask before they start.

set -eu
kernel=$1

lacks()
{
	echo "pagecache_trace needs $1, which the kernel in $kernel lacks"
	exit
}

# exported SYMBOL WHAT
exported()
{
	grep -qw "$1" "$kernel/Module.symvers" || lacks "$2 ($1: Linux 6.1, RHEL 9.5)"
}

# configured OPTION...: at least one of the options must be set.
configured()
{
	for option; do
		! grep -q "^#define CONFIG_$option 1" "$kernel/include/generated/autoconf.h" || return 0
	done
	lacks "CONFIG_$(echo "$*" | sed 's/ / or CONFIG_/g')"
}

for file in Module.symvers include/generated/autoconf.h; do
	[ -r "$kernel/$file" ] || lacks $file
done
exported filemap_get_folios "a page cache of folios"
# This function was inline until VMAs moved to a maple tree.
exported find_vma_intersection "VMAs in a maple tree"
for option in EVENT_TRACING MEMCG KPROBES KALLSYMS STACKTRACE; do
	configured $option
done
configured DYNAMIC_FTRACE_WITH_ARGS DYNAMIC_FTRACE_WITH_REGS
