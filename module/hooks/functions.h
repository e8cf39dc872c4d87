/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's functions that are hooked, the most frequent first. hooks.c includes
 * this once for each thing that it makes of it.
 *
 *	HOOK(function, whether this kernel has it, the call of its handler)
 *
 * An OPTIONAL_HOOK is one that the compiler may have inlined. It says what is lost.
 */
HOOK(filemap_read, true, pct_on_read(PTR(0), PTR(1)))
HOOK(filemap_map_pages, true, pct_on_map_pages(PTR(0), ARG(1), ARG(2)))
HOOK(generic_write_checks, true, pct_on_write(PTR(0), PTR(1)))
HOOK(filemap_fault, true, pct_on_fault(PTR(0)))
HOOK(workingset_eviction, true, pct_on_reclaim(PTR(0), PTR(1)))
HOOK(workingset_refault, true, pct_on_refault(PTR(0)))
HOOK(shmem_file_read_iter, true, pct_on_shmem_read(PTR(0), PTR(1)))
HOOK(shmem_fault, true, pct_on_fault(PTR(0)))
OPTIONAL_HOOK(shmem_add_to_page_cache, "pages added to tmpfs are not counted",
	      pct_on_shmem_add(PTR(0), PTR(1), ARG(2)))
HOOK(folio_migrate_flags, true, pct_on_migrate(PTR(0), PTR(1)))
HOOK(truncate_inode_pages_range, true, pct_on_truncate(PTR(0)))
HOOK(invalidate_inode_pages2_range, true, pct_on_invalidate())
HOOK(d_delete, true, pct_on_unlink(PTR(0)))
HOOK(d_move, true, pct_on_unlink(PTR(1)))
HOOK(filemap_splice_read, !PCT_SPLICE_IS_READ, pct_on_splice(PTR(0), PTR(1), PTR(2), ARG(3)))
HOOK(shmem_file_splice_read, !PCT_SPLICE_IS_READ, pct_on_splice(PTR(0), PTR(1), PTR(2), ARG(3)))

#undef HOOK
#undef OPTIONAL_HOOK
