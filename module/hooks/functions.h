/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's functions that are hooked, the most frequent first. hooks.c includes
 * this once for each thing that it makes of it.
 *
 *	HOOK(function, whether we need it, the call of its handler)
 *
 * OPTIONAL is for one that the compiler may have inlined, and says what is then lost.
 * SPLICER is needed unless splice(2) can go through ->read_iter(). Even then, a vendor's
 * kernel may have it for some filesystems, as RHEL 9.6 has for tmpfs.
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
