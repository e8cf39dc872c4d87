// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>
#include <sys/socket.h>

#include "lib/lib.h"

char *read_and_close(int fd, size_t max, size_t *length)
{
	size_t used = 0, capacity = 8192;
	char *text = xreallocarray(NULL, capacity, 1);
	ssize_t count;
	int error;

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

char *read_kernel_file(const char *format, ...)
{
	char *path __autofree = format_varargs(format);

	return read_file(path, SIZE_MAX, NULL);
}

union fd_message {
	struct cmsghdr head;
	char space[CMSG_SPACE(sizeof(int))];
};

ssize_t send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags)
{
	union fd_message control = { .head = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)bytes, size }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	memcpy(CMSG_DATA(&control.head), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t receive_with_fd(int socket, void *bytes, size_t size, int *fd)
{
	union fd_message control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ bytes, size }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	const ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

	if (count > 0 && message.msg_flags & MSG_CTRUNC)
		fail_if_out_of_descriptors(EMFILE);
	if (count > 0 && CMSG_FIRSTHDR(&message))
		memcpy(fd, CMSG_DATA(&control.head), sizeof(*fd));
	return count;
}

bool find_key_value(const char *text, const char *key, uint64_t *value)
{
	size_t length = strlen(key);

	for (const char *at = text ?: ""; (at = strstr(at, key)); at += length) {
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

void lines_open(struct lines *lines, const char *path, char end)
{
	const bool is_stdin = !strcmp(path, "-");

	*lines = (struct lines){
		.name = is_stdin ? "standard input" : path, .end = end,
		.file = is_stdin ? stdin : fopen(path, "re"),
	};
	if (!lines->file)
		fail("cannot open '%s': %s", path, strerror(errno));
	lines->text = xreallocarray(NULL, LINE_BYTES_MAX + 1, 1);
}

void lines_fail(const struct lines *lines, const char *format, ...)
{
	fail("%s, line %" PRIu64 ": %s", lines->name, MAX(lines->number, 1),
	     format_varargs(format));
}

static char *clean_line(const struct lines *lines, size_t length)
{
	char *text = lines->text;

	if (lines->number == 1 && (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2)))
		lines_fail(lines, "it is in UTF-16; save it as UTF-8");
	if (strlen(text) < length)
		lines_fail(lines, "it has a NUL byte%s", lines->about_nul ?: "");
	if (length && text[length - 1] == '\r')
		text[length - 1] = '\0';
	return lines->number == 1 ? skip_bom(text) : text;
}

/* getdelim(3) would read a line of any length into memory. */
char *lines_next(struct lines *lines)
{
	size_t length = 0;
	int c;

	while ((c = getc_unlocked(lines->file)) != EOF && c != lines->end &&
	       length < LINE_BYTES_MAX)
		lines->text[length++] = c;
	if (ferror(lines->file))
		fail("cannot read %s: %s", lines->name, strerror(errno));
	if (c == EOF && !length)
		return NULL;
	lines->number++;
	lines->text[length] = '\0';
	if (c != EOF && c != lines->end && strlen(lines->text) == length)
		lines_fail(lines, "it is longer than %d bytes", LINE_BYTES_MAX);
	return lines->end ? clean_line(lines, length) : lines->text;
}

void lines_close(struct lines *lines)
{
	if (lines->file != stdin)
		fclose(lines->file);
	free(lines->text);
}
