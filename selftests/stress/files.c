// SPDX-License-Identifier: GPL-2.0
/* Workers that fill, use and empty the page cache. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "lib/command.h"
#include "stress.h"

#define FILE_BYTES	(4U << 20)
#define CALL_BYTES	(256U << 10)
#define REFERENCE_WORDS	(CALL_BYTES / sizeof(uint64_t))
#define REFERENCE_CALLS	4

static uint64_t buffer[REFERENCE_WORDS];
static sigjmp_buf truncated;

static void on_sigbus(int signal)
{
	siglongjmp(truncated, 1);
}

static void touch_mapped(int fd, off_t offset, size_t length)
{
	char *map = mmap(NULL, FILE_BYTES + CALL_BYTES, PROT_READ | PROT_WRITE,
			 pick(2) ? MAP_SHARED : MAP_PRIVATE, fd, 0);
	bool store = pick(2);

	if (map == MAP_FAILED)
		die("mmap: %m");
	/* It fails past the end of the file. */
	if (!pick(4))
		mlock(map + offset, length);
	signal(SIGBUS, on_sigbus);
	if (!sigsetjmp(truncated, 1)) {
		for (size_t at = offset; at < offset + length; at += PAGE_BYTES) {
			if (store)
				map[at] = 1;
			else
				__atomic_load_n(&map[at], __ATOMIC_RELAXED);
		}
	}
	munmap(map, FILE_BYTES + CALL_BYTES);
}

static void send_nowhere(int fd, off_t offset, size_t length)
{
	int null = must(open("/dev/null", O_WRONLY));

	/* A splice of pages that were just truncated fails. */
	tolerate("sendfile", sendfile(null, fd, &offset, length) < 0 ? errno : 0, ENODATA);
	close(null);
}

bool use_files(void)
{
	const struct scratch *fs = pick_filesystem();
	const char *path = pick_file(fs);
	int fd = must(open(path, O_RDWR | O_CREAT, 0644));

	for (int calls = 1 + pick(8); calls; calls--) {
		size_t length = 1 + pick(CALL_BYTES);
		off_t offset = pick(FILE_BYTES);

		switch (pick(17)) {
		case 0:
			must(ftruncate(fd, offset));
			break;
		case 1:
			must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
				       length));
			break;
		case 2:
			tolerate("unlink", unlink(path) ? errno : 0, ENOENT);
			break;
		case 3:
			tolerate("rename", rename(path, pick_file(fs)) ? errno : 0, ENOENT);
			path = pick_file(fs);
			break;
		case 4:
			tolerate("link", link(path, pick_file(fs)) ? errno : 0, ENOENT, EEXIST);
			path = pick_file(fs);
			break;
		case 5:
			posix_fadvise(fd, offset, length,
				      pick(2) ? POSIX_FADV_DONTNEED : POSIX_FADV_WILLNEED);
			break;
		case 6:
			send_nowhere(fd, offset, length);
			break;
		case 7 ... 8:
			touch_mapped(fd, offset, length);
			break;
		case 9 ... 11:
			must(pwrite(fd, buffer, length, offset));
			break;
		case 12:
			must(pick(2) ? fsync(fd) : fdatasync(fd));
			break;
		default:
			must(pread(fd, buffer, length, offset));
		}
	}
	close(fd);
	return true;
}

bool run_fio(void)
{
	static const char *const engines[] = { "psync", "mmap", "io_uring" };
	struct command fio;

	if (run_command(&fio, "fio", "--name=fio", "--size=2m", "--bs=16k", "--rw=randwrite",
			"--verify=crc32c", "--verify_fatal=1", "--verify_state_save=0",
			"--unlink=1", "--thread", "--clocksource=clock_gettime", "--max-jobs=2",
			format("--ioengine=%s", engines[pick(3)]),
			format("--directory=%s", pick_filesystem()->dir),
			format("--randseed=%u", pick(RAND_MAX))))
		die("fio exited with %d:\n%s%s", fio.status, fio.out, fio.err);
	random_sleep(5000);
	return true;
}

bool run_stress_ng(void)
{
	static const char *const stressors[] = { "dentry", "rename", "open", "msync", "fork" };
	const char *stressor = stressors[pick(5)];
	struct command run;

	if (run_command(&run, "stress-ng", format("--%s", stressor), "1",
			format("--%s-ops", stressor), "200", "--msync-bytes", "4m", "--verify",
			"--timeout", "5", "--temp-path", pick_filesystem()->dir,
			"--seed", format("%u", pick(RAND_MAX))))
		die("stress-ng --%s exited with %d:\n%s%s", stressor, run.status, run.out, run.err);
	random_sleep(5000);
	return true;
}

/* All words of all reference files differ, so a page in the wrong place is detected too. */
static uint64_t reference_word(int filesystem, int call, size_t word)
{
	return ((filesystem * REFERENCE_CALLS + call) * REFERENCE_WORDS + word) *
	       0x9e3779b97f4a7c15;
}

static int open_reference(int filesystem, int flags)
{
	char *path = scratch_path(&filesystems[filesystem], "reference");
	int fd = must(open(path, flags, 0644));

	free(path);
	return fd;
}

void make_reference_files(void)
{
	for (int i = 0; i < FILESYSTEMS; i++) {
		int fd = open_reference(i, O_WRONLY | O_CREAT);

		for (int call = 0; call < REFERENCE_CALLS; call++) {
			for (size_t word = 0; word < REFERENCE_WORDS; word++)
				buffer[word] = reference_word(i, call, word);
			must(write(fd, buffer, sizeof(buffer)));
		}
		close(fd);
	}
}

bool check_reference_files(void)
{
	for (int i = 0; i < FILESYSTEMS; i++) {
		int fd = open_reference(i, O_RDONLY);

		for (int call = 0; call < REFERENCE_CALLS; call++) {
			if (must(read(fd, buffer, sizeof(buffer))) != sizeof(buffer))
				die("the reference file in %s is short", filesystems[i].dir);
			for (size_t word = 0; word < REFERENCE_WORDS; word++) {
				if (buffer[word] != reference_word(i, call, word))
					die("the reference file in %s has changed",
					    filesystems[i].dir);
			}
		}
		close(fd);
	}
	random_sleep(2000);
	return true;
}
