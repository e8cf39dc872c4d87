// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

/* Concatenates a NULL-terminated array of strings, in a buffer that the next call reuses. */
static const char *join(const char *const *parts)
{
	static size_t capacity;
	static char *text;
	size_t used = 0;

	for (; *parts; parts++) {
		size_t length = strlen(*parts);

		text = grow(text, used + length, &capacity, 1);
		memcpy(text + used, *parts, length + 1);
		used += length;
	}
	return text;
}

#define JOIN(...)	join((const char *const[]){ __VA_ARGS__, NULL })

static const char *dev_text(uint32_t dev)
{
	static char text[24];

	snprintf(text, sizeof(text), "%u:%u", KDEV_MAJOR(dev), KDEV_MINOR(dev));
	return text;
}

static const char *block_device_path(uint32_t dev)
{
	char *uevent __autofree = read_kernel_file("/sys/dev/block/%s/uevent", dev_text(dev));
	char *name = uevent ? strstr(uevent, "DEVNAME=") : NULL;

	if (!name)
		return JOIN("[block device ", dev_text(dev), "]");
	*strchrnul(name, '\n') = '\0';
	return JOIN("/dev/", name + strlen("DEVNAME="));
}

void warn_if_mounts_invisible(void)
{
	if (!proc_shows_all())
		incomplete("%s; run this in the host's PID namespace, with its /proc",
			   "some files have no path, as other mount namespaces are not visible");
}

static const char *unmounted_path(uint32_t dev, const char *fstype, const char *name,
				  const char *suffix)
{
	/* It may still be mounted where we cannot look, or with only other subtrees visible. */
	const char *state = mount_for_name(dev, NULL) || !proc_shows_all() ? "[" : "[unmounted ";

	warn_if_mounts_invisible();
	return JOIN(state, fstype ?: "filesystem", " ", dev_text(dev), "]", name, suffix);
}

const char *filesystem_path(uint32_t dev, const char *fstype)
{
	const struct mount *mount = mount_for_name(dev, NULL);

	return mount ? mount->target : unmounted_path(dev, fstype, "", "");
}

static const char *metadata_label(const struct file_name *file)
{
	const struct mount *mount = mount_for_name(file->dev, NULL);

	return JOIN("[", file->fstype ?: "filesystem", " metadata of ",
		    mount ? mount->target : dev_text(file->dev), "]");
}

const char *file_path(const struct file_name *file)
{
	const char *suffix = file->flags & PCT_DELETED ? " (deleted)" : "";
	const struct mount *mount;
	const char *rest;

	if (file->flags & PCT_BDEV && *file->name != '/')
		return block_device_path(file->ino);
	if (file->flags & PCT_METADATA)
		return metadata_label(file);
	if (!*file->name)
		return NULL;
	if (file->flags & PCT_PSEUDO)
		return JOIN(file->flags & PCT_SHMEM ? "[shared memory " : "[",
			    file->name + (*file->name == '/'), "]");
	if (file->flags & PCT_TRUNCATED)
		return JOIN("[...]", file->name, suffix);
	if (!(file->flags & PCT_RELATIVE))
		return *suffix ? JOIN(file->name, suffix) : file->name;

	mount = mount_for_name(file->dev, file->name);
	if (!mount) {
		rest = file->name + (file->flags & PCT_ROOT_ID ? PCT_ROOT_ID_LEN : 0);
		return unmounted_path(file->dev, file->fstype, rest, suffix);
	}
	rest = path_below(file->name, mount->root);
	return JOIN(*rest && !mount->target[1] ? "" : mount->target, rest, suffix);
}
