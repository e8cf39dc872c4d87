/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooked kernel functions, the most frequently called first. hooks.c includes this file
 * several times, with different definitions of HOOK().
 *
 *	HOOK(function, whether it is required, the call of its handler)
 *
 * OPTIONAL is for a function that the compiler may have inlined; its argument says what is lost
 * without it. IN_MODULE is hooked whenever its filesystem is loaded. FOR_SPLICE is required
 * unless splice(2) goes through ->read_iter(). Even then, a vendor kernel may have the function
 * for some filesystems, as RHEL 9.6 does for tmpfs.
 */
HOOK(filemap_read, NEEDED, pct_on_read(PTR(0), PTR(1))),
HOOK(filemap_map_pages, NEEDED, pct_on_map_pages(PTR(0), ARG(1), ARG(2), fregs)),
HOOK(generic_write_checks, NEEDED, pct_on_write(PTR(0), PTR(1))),
HOOK(filemap_fault, NEEDED, pct_on_fault(PTR(0))),
HOOK(__iomap_dio_rw, OPTIONAL(NOTHING), pct_on_direct_io(PTR(0))),
HOOK(__iomap_dio_read_simple, OPTIONAL(NOTHING), pct_on_direct_io(PTR(0))),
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
HOOK(sync_filesystem, NEEDED, pct_on_sync_syscall()),
HOOK(do_swap_page, OPTIONAL("swap during a read counts as the read"), pct_on_swap_fault()),
HOOK(blkdev_direct_IO, OPTIONAL(NOTHING), pct_on_direct_io(PTR(0))),
HOOK(nfs_file_direct_read, IN_MODULE, pct_on_direct_io(PTR(0))),
HOOK(nfs_file_direct_write, IN_MODULE, pct_on_direct_io(PTR(0))),
HOOK(fuse_direct_IO, IN_MODULE, pct_on_direct_io(PTR(0))),
HOOK(aio_complete_rw, NEEDED_IF(IS_ENABLED(CONFIG_AIO)), pct_on_direct_io_done(PTR(0))),
HOOK(io_complete_rw, NEEDED_IF(IS_ENABLED(CONFIG_IO_URING)), pct_on_direct_io_done(PTR(0))),
HOOK(io_wq_enqueue, NEEDED_IF(IS_ENABLED(CONFIG_IO_URING)), pct_on_ring_handover(PTR(1))),
HOOK(io_wq_submit_work, NEEDED_IF(IS_ENABLED(CONFIG_IO_URING)), pct_on_ring_work(PTR(0))),
/* The first two are one function, which was renamed. It looks up a name to create or remove. */
HOOK(lookup_one_qstr_excl, OPTIONAL(NOTHING), pct_on_dentry(PTR(1))),
HOOK(__lookup_hash, OPTIONAL(NOTHING), pct_on_dentry(PTR(1))),
HOOK(mnt_want_write, NEEDED, pct_on_mount_write(PTR(0))),
HOOK(notify_change, NEEDED, pct_on_dentry(PTR(1))),
HOOK(vfs_readlink, NEEDED, pct_on_dentry(PTR(0))),
HOOK(security_sb_statfs, NEEDED_IF(IS_ENABLED(CONFIG_SECURITY)), pct_on_dentry(PTR(0))),
/* On a disk, stat(2) and close(2) do not sleep, so these hook only network filesystems and FUSE. */
HOOK(nfs_getattr, IN_MODULE, pct_on_dentry(DENTRY_OF_PATH(1))),
HOOK(fuse_getattr, IN_MODULE, pct_on_dentry(DENTRY_OF_PATH(1))),
HOOK(v9fs_vfs_getattr_dotl, IN_MODULE, pct_on_dentry(DENTRY_OF_PATH(1))),
HOOK(nfs_file_flush, IN_MODULE, pct_on_dentry(DENTRY_OF_FILE(0))),
HOOK(nfs4_file_flush, IN_MODULE, pct_on_dentry(DENTRY_OF_FILE(0))),
HOOK(fuse_flush, IN_MODULE, pct_on_dentry(DENTRY_OF_FILE(0))),
HOOK(v9fs_dir_release, IN_MODULE, pct_on_dentry(DENTRY_OF_FILE(1))),

#undef HOOK
