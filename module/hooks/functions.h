/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooked kernel functions, the most frequently called first. hooks.c includes this file
 * several times, with different definitions of HOOK().
 *
 *	HOOK(function, whether it is required, the call of its handler)
 *
 * OPTIONAL is for a function that the compiler may have inlined; its argument says what is lost
 * without it. FOR_SPLICE is required unless splice(2) goes through ->read_iter(). Even then, a
 * vendor kernel may have the function for some filesystems, as RHEL 9.6 does for tmpfs.
 */
HOOK(filemap_read, NEEDED, pct_on_read(PTR(0), PTR(1))),
HOOK(filemap_map_pages, NEEDED, pct_on_map_pages(PTR(0), ARG(1), ARG(2), fregs)),
HOOK(generic_write_checks, NEEDED, pct_on_write(PTR(0), PTR(1))),
HOOK(filemap_fault, NEEDED, pct_on_fault(PTR(0))),
HOOK(workingset_eviction, NEEDED, pct_on_reclaim(PTR(0), PTR(1))),
HOOK(workingset_refault, NEEDED, pct_on_refault(PTR(0))),
HOOK(page_cache_sync_ra, NEEDED, pct_on_readahead(PTR(0))),
HOOK(page_cache_async_ra, NEEDED, pct_on_readahead(PTR(0))),
HOOK(generic_fadvise, NEEDED, pct_on_fadvise(PTR(0), ARG(1), ARG(2), ARG(3))),
HOOK(shmem_file_read_iter, NEEDED, pct_on_shmem_read(PTR(0), PTR(1))),
HOOK(shmem_fault, NEEDED, pct_on_fault(PTR(0))),
HOOK(shmem_add_to_page_cache, OPTIONAL("pages added to tmpfs are not counted"),
	pct_on_shmem_add(PTR(0), PTR(1), ARG(2))),
HOOK(folio_migrate_flags, NEEDED, pct_on_migrate(PTR(0), PTR(1))),
HOOK(truncate_inode_pages_range, NEEDED, pct_on_truncate(PTR(0), ARG(1), ARG(2))),
HOOK(invalidate_inode_pages2_range, NEEDED, pct_on_invalidate()),
HOOK(d_delete, NEEDED, pct_on_unlink(PTR(0))),
HOOK(d_move, NEEDED, pct_on_unlink(PTR(1))),
HOOK(vfs_fsync_range, NEEDED, pct_on_sync(PTR(0), CALLER)),
HOOK(vfs_fsync, NEEDED, pct_on_sync(PTR(0), CALLER)),
HOOK(sync_file_range, NEEDED, pct_on_sync(PTR(0), CALLER)),
HOOK(filemap_splice_read, FOR_SPLICE, pct_on_splice(PTR(0), PTR(1), PTR(2), ARG(3))),
HOOK(shmem_file_splice_read, FOR_SPLICE, pct_on_splice(PTR(0), PTR(1), PTR(2), ARG(3))),
HOOK(__x64_sys_fsync, NEEDED_IF(IS_ENABLED(CONFIG_X86_64)), pct_on_sync_syscall()),
HOOK(__x64_sys_fdatasync, NEEDED_IF(IS_ENABLED(CONFIG_X86_64)), pct_on_sync_syscall()),
HOOK(__arm64_sys_fsync, NEEDED_IF(IS_ENABLED(CONFIG_ARM64)), pct_on_sync_syscall()),
HOOK(__arm64_sys_fdatasync, NEEDED_IF(IS_ENABLED(CONFIG_ARM64)), pct_on_sync_syscall()),

#undef HOOK
