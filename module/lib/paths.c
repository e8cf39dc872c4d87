// SPDX-License-Identifier: GPL-2.0
/*
 * Builds paths from dentries. Unlike d_path(), this takes no lock and never blocks on a rename,
 * so a hook can use it under i_lock or in an interrupt. If a path does not fit, its end is
 * kept.
 *
 * Each component is a name that its dentry really had. If two directories on the path are moved
 * concurrently, the path as a whole may never have existed.
 */
#include <linux/fs.h>
#include <linux/string.h>

#include "lib/identity.h"
#include "lib/paths.h"
#include "limits.h"
#include "protocol.h"

/* A rename takes a few hundred instructions, unless it is interrupted or preempted. */
#define RENAME_SPINS 1000
#define ELLIPSIS "..."

void pct_name_prepend(struct pct_name *name, const char *text, size_t len)
{
	size_t room = name->start - name->buffer;

	if (len > room) {
		text += len - room;
		len = room;
		name->truncated = true;
	}
	name->start -= len;
	memcpy(name->start, text, len);
}

/* Prepends "/component". Returns the parent, or NULL if it is being renamed. */
static __always_inline const struct dentry *step(struct pct_name *name,
						 const struct dentry *dentry)
{
	/* Use the bare seqcount: on PREEMPT_RT, a reader of d_seq sleeps on d_lock. */
	const seqcount_t *renames = &dentry->d_seq.seqcount;
	const size_t room = name->start - name->buffer;
	unsigned int spins;

	for (spins = 0; spins < RENAME_SPINS; spins++, cpu_relax()) {
		unsigned int seq = raw_seqcount_begin(renames);
		const struct dentry *parent = READ_ONCE(dentry->d_parent);
		const unsigned char *text = READ_ONCE(dentry->d_name.name);
		const size_t len = READ_ONCE(dentry->d_name.len), kept = min(len, room);

		/* Copying is safe only if the length and the pointer belong to the same name. */
		if (read_seqcount_retry(renames, seq))
			continue;
		memcpy(name->start - kept, text + len - kept, kept);
		if (read_seqcount_retry(renames, seq))
			continue;
		name->start -= kept;
		if (len < room)
			*--name->start = '/';
		else
			name->truncated = true;
		return parent;
	}
	return NULL;
}

/*
 * Prepends the path from @root to @dentry, or from the root of the filesystem if @root is NULL.
 * Returns false if the chain of parents does not reach that root, as for a file opened by
 * handle. The caller holds the RCU read lock.
 */
bool pct_name_from_root(struct pct_name *name, const struct dentry *dentry,
			const struct dentry *root)
{
	pct_assert_rcu();
	while (dentry != root && !name->truncated) {
		if (IS_ROOT(dentry))
			return !root && !(dentry->d_flags & DCACHE_DISCONNECTED);
		dentry = step(name, dentry);
		if (!dentry)
			return false;
	}
	return true;
}

static noinline void prepend_root_id(struct pct_name *name, const struct dentry *dentry)
{
	char text[PCT_ROOT_ID_LEN + 1];
	unsigned int depth;

	for (depth = 0; depth < PCT_DEPTH_MAX && !IS_ROOT(dentry); depth++)
		dentry = READ_ONCE(dentry->d_parent);
	snprintf(text, sizeof(text), "/%08x", (u32)pct_id_of_address(dentry));
	pct_name_prepend(name, text, PCT_ROOT_ID_LEN);
}

/*
 * Sets @name to the path of @dentry from the root of its filesystem, and returns the enum
 * pct_file_flag bits that describe the name. The caller holds the RCU read lock. For a pseudo
 * dentry, it must also hold a reference, or the inode's i_lock.
 */
unsigned int pct_name_in_filesystem(struct pct_name *name,
				    const struct dentry *dentry)
{
	unsigned int flags = PCT_RELATIVE;

	pct_assert_rcu();
	pct_name_clear(name);
	if (pct_is_pseudo(dentry)) {
		pct_name_prepend(name, dentry->d_name.name, dentry->d_name.len);
		flags |= PCT_PSEUDO;
	} else if (!pct_name_from_root(name, dentry, NULL)) {
		pct_name_clear(name);
		return PCT_NAMELESS;
	} else if (pct_has_many_roots(dentry->d_sb) && !name->truncated) {
		prepend_root_id(name, dentry);
		flags |= PCT_ROOT_ID;
	} else if (!pct_name_len(name)) {
		pct_name_prepend(name, "/", 1);
	}
	return flags | (name->truncated ? PCT_TRUNCATED : 0);
}

/* The length of the UTF-8 character that starts at @text, or 0 if none does. */
static size_t utf8_len(const u8 *text, size_t left)
{
	size_t i, len = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	if (text[0] < 0xc2 || text[0] > 0xf4 || len > left)
		return 0;
	for (i = 1; i < len; i++)
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	/* An overlong encoding could hide a control character. */
	if ((text[0] == 0xe0 && text[1] < 0xa0) || (text[0] == 0xf0 && text[1] < 0x90))
		return 0;
	return len;
}

/*
 * Returns the length of the character at @text, and sets *@escape if it must be escaped.
 * Terminals interpret not only the ASCII control characters but also the C1 ones, both as
 * single bytes and in UTF-8.
 */
static size_t next_char(const u8 *text, size_t left, bool *escape)
{
	size_t len = text[0] < 0x80 ? 0 : utf8_len(text, left);

	if (len) {
		*escape = text[0] == 0xc2 && text[1] < 0xa0;
		return len;
	}
	*escape = text[0] < ' ' || text[0] == '\\' ||
		  (text[0] >= 0x7f && text[0] < 0xa0);
	return 1;
}

static size_t escaped_len(const u8 *text, size_t len)
{
	size_t n, i, total = 0;
	bool escape;

	for (i = 0; i < len; i += n) {
		n = next_char(text + i, len - i, &escape);
		total += escape ? 4 * n : n;
	}
	return total;
}

/*
 * Writes @text to @out, escaped for a trace event: at most PCT_EVENT_NAME_MAX bytes and a NUL.
 * Returns the length. Sets *@truncated if the text is too long. If *@truncated is set, here or
 * by the caller, the output starts with "...".
 */
size_t pct_name_escape(char *out, const char *text, size_t len, bool *truncated)
{
	size_t n, i, room = PCT_EVENT_NAME_MAX, need = escaped_len(text, len);
	char *p = out;
	bool escape;

	if (*truncated || need > room) {
		*truncated = true;
		p += strscpy(p, ELLIPSIS, sizeof(ELLIPSIS));
		room -= p - out;
	}
	for (; len; text += n, len -= n) {
		n = next_char(text, len, &escape);
		if (need > room) {
			need -= escape ? 4 * n : n;
			continue;
		}
		for (i = 0; i < n; i++) {
			if (escape)
				p += snprintf(p, 5, "\\%03o", (u8)text[i]);
			else
				*p++ = text[i];
		}
	}
	*p = '\0';
	return p - out;
}
