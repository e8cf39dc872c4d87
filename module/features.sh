#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Detect kernel features by compiling probes, and write the results for compat.h.
# Version numbers would be wrong for every kernel with backports.
#
# usage: features.sh OUTPUT SYMVERS CC FLAGS...

set -eu
output=$1 symvers=$2
shift 2

# compile HEADER STATEMENTS CC FLAGS...
compile()
{
	header=$1 body=$2
	shift 2
	# Some headers, such as mm_inline.h, do not compile without mm.h.
	printf '#include <linux/mm.h>\n#include <%s>\nvoid probe(void *p);\nvoid probe(void *p) { %s; }\n' \
		"$header" "$body" |
		"$@" -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' \
			-Wno-error -Werror=implicit-function-declaration \
			-fsyntax-only -x c -
}

# Without this, a broken compiler would look like a kernel with no features.
compile linux/mm.h 'folio_put(p)' "$@"

while read -r feature header body; do
	if compile "$header" "$body" "$@" 2>/dev/null; then
		echo "#define PCT_HAVE_$feature 1"
	fi
done >"$output.new" <<'END'
LOOKUP_NOPERM		linux/namei.h	lookup_noperm(p, p)
D_MAKE_PERSISTENT	linux/fs.h	d_make_persistent(p, p)
INODE_INIT_TS		linux/fs.h	simple_inode_init_ts(p)
INODE_SET_CTIME		linux/fs.h	inode_set_ctime_current(p)
INODE_STATE_READ	linux/fs.h	inode_state_read_once(p)
D_REAL_TYPE		linux/fs.h	d_real(p, D_REAL_METADATA)
D_U			linux/fs.h	(void)((struct dentry *)p)->d_u.d_alias
D_CHILDREN		linux/fs.h	(void)((struct dentry *)p)->d_children
FILE_USER_PATH		linux/fs.h	file_user_path(p)
ITER_PIPE		linux/uio.h	iov_iter_is_pipe(p)
PAGE_MAPCOUNT		linux/mm.h	page_mapcount(p)
FTRACE_GET_ARGUMENT	linux/ftrace.h	ftrace_regs_get_argument((struct ftrace_regs *)p, 0)
SYSTEM_DFL_WQ		linux/workqueue.h	(void)system_dfl_wq
FOLIO_BATCH_H		linux/folio_batch.h	(void)p
RECLAIM_TRACES_MEMCG	trace/events/vmscan.h	trace_mm_vmscan_direct_reclaim_end(0, p)
VMA_HAS_RECENCY		linux/mm_inline.h	vma_has_recency(p)
LRU_GEN_FOLIO_SEQ	linux/mm_inline.h	(void)lru_gen_folio_seq
LINUX_7_2		linux/version.h	_Static_assert(LINUX_VERSION_CODE >= KERNEL_VERSION(7, 2, 0), "")
MEMDESC_FLAGS		linux/mm.h	(void)((struct folio *)p)->flags.f
END
while read -r feature symbol; do
	if grep -qsw "$symbol" "$symvers"; then
		echo "#define PCT_HAVE_$feature 1"
	fi
done >>"$output.new" <<'END'
STACK_OF_TASK		stack_trace_save_tsk
BACKING_FILE_OPEN	backing_file_open
END
mv "$output.new" "$output"
