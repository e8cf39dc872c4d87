// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>

#include "lib/lib.h"

char *read_and_close(int fd, size_t max, size_t *length)
{
	size_t used = 0, capacity = 8192;
	ssize_t count;
	char *text;
	int error;

	text = xreallocarray(NULL, capacity, 1);
	do {
		text = grow(text, used + 1, &capacity, 1);
		count = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1));
		used += MAX(count, 0);
	} while (count > 0 && used <= max);
	error = count < 0 ? errno : EFBIG;
	close(fd);
	if (count) {
		free(text);
		errno = error;
		return NULL;
	}
	text[used] = '\0';
	if (length)
		*length = used;
	return text;
}

char *read_file(const char *path, size_t max, size_t *length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fail_if_out_of_descriptors(errno);
	return fd < 0 ? NULL : read_and_close(fd, max, length);
}

bool find_key_value(const char *text, const char *key, uint64_t *value)
{
	size_t length = strlen(key);

	for (const char *at = text; (at = strstr(at, key)); at += length) {
		if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == ':')) {
			*value = strtoull(at + length + 1, NULL, 10);
			return true;
		}
	}
	return false;
}

int write_file(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	const int error = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return error;
}

void raise_open_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
