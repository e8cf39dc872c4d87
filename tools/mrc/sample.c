// SPDX-License-Identifier: GPL-2.0
#include "mrc/cache.h"

void sample_open(struct sample *sample, uint32_t pages)
{
	sample->capacity = FIRST_PAGE + pages;
	sample->end = FIRST_PAGE;
	sample->pages = xcalloc(sample->capacity, sizeof(*sample->pages));
}

static struct sampled_file *find_file(const struct sample *sample, uint64_t id)
{
	struct sampled_file *file;

	HASH_FIND_BYHASHVALUE(hh, sample->files, &id, sizeof(id), hash_number(id), file);
	return file;
}

struct chunk *sample_chunk(struct sample *sample, const struct pct_sample *access, bool make)
{
	const struct chunk_key key = { access->file, access->index / PCT_CHUNK_PAGES };
	const unsigned int hash = hash_number(key.file + key.number);
	struct sampled_file *file;
	struct chunk *chunk;

	HASH_FIND_BYHASHVALUE(hh, sample->chunks, &key, sizeof(key), hash, chunk);
	if (chunk || !make)
		return chunk;
	file = find_file(sample, key.file);
	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->id = key.file;
		HASH_ADD_BYHASHVALUE(hh, sample->files, id, sizeof(file->id), hash_number(file->id),
				     file);
	}
	chunk = xcalloc(1, sizeof(*chunk));
	*chunk = (struct chunk){
		.key = key, .file = file, .next = file->chunks, .depth = access->depth,
	};
	file->chunks = chunk;
	HASH_ADD_BYHASHVALUE(hh, sample->chunks, key, sizeof(key), hash, chunk);
	return chunk;
}

uint32_t sample_new_page(struct sample *sample)
{
	const uint32_t page = sample->first_free ?: sample->end++;

	sample->first_free = sample->pages[page].next_free;
	sample->pages[page] = (struct sampled_page){};
	sample->count++;
	return page;
}

/* Frees the pages of @chunk from index @first to @last of the file. Returns whether any is left. */
static bool truncate_chunk(struct sample *sample, struct chunk *chunk, uint64_t first,
			   uint64_t last, forget_fn fn, void *data)
{
	uint64_t index = chunk->key.number * PCT_CHUNK_PAGES;
	bool left = false;

	if (index > last || index + PCT_CHUNK_PAGES <= first)
		return true;
	for (uint32_t *page = chunk->pages; page < chunk->pages + PCT_CHUNK_PAGES;
	     page++, index++) {
		if (!*page || index < first || index > last) {
			left |= *page;
			continue;
		}
		if (fn)
			fn(data, *page);
		sample->held -= !!sample->pages[*page].held_sweeps;
		sample->pages[*page] = (struct sampled_page){ .next_free = sample->first_free };
		sample->first_free = *page;
		sample->count--;
		*page = 0;
	}
	return left;
}

/* Also frees the chunks that the current level no longer samples. */
static void truncate_file(struct sample *sample, struct sampled_file *file, uint64_t first,
			  uint64_t last, forget_fn fn, void *data)
{
	for (struct chunk **link = &file->chunks, *chunk; (chunk = *link);) {
		const bool out = chunk->depth < sample->level;

		if (truncate_chunk(sample, chunk, out ? 0 : first, out ? UINT64_MAX : last, fn,
				   data)) {
			link = &chunk->next;
			continue;
		}
		*link = chunk->next;
		HASH_DEL(sample->chunks, chunk);
		free(chunk);
	}
	if (!file->chunks) {
		HASH_DEL(sample->files, file);
		free(file);
	}
}

void sample_truncate(struct sample *sample, const struct pct_sample *access, forget_fn fn,
		     void *data)
{
	struct sampled_file *file = find_file(sample, access->file);

	if (file)
		truncate_file(sample, file, access->index, access->last, fn, data);
}

void sample_halve(struct sample *sample, forget_fn fn, void *data)
{
	struct sampled_file *file, *next;

	sample->level++;
	HASH_ITER(hh, sample->files, file, next)
		truncate_file(sample, file, UINT64_MAX, 0, fn, data);
}

void sample_close(struct sample *sample)
{
	while (sample->files)
		truncate_file(sample, sample->files, 0, UINT64_MAX, NULL, NULL);
	free(sample->pages);
}

/* Chunks are evenly spaced, so a file's count is off by about one chunk, whatever its length. */
uint64_t sample_error(const struct sample *sample, uint64_t pages)
{
	double variance = 0, error = sample->count;

	if (!sample->level || !sample->count)
		return 0;
	for (const struct sampled_file *file = sample->files; file; file = file->hh.next)
		variance += file->chunks->extent * file->chunks->extent;
	variance *= MIN((double)(pages >> sample->level) / sample->count, 1);
	variance = MAX(variance, PCT_CHUNK_PAGES * PCT_CHUNK_PAGES / 2);
	variance *= 1 - 1.0 / (1ULL << sample->level);
	/* The square root, by Heron's method: one call is not worth linking libm. */
	for (int i = 0; i < 40; i++)
		error = (error + variance / error) / 2;
	return (uint64_t)error << sample->level;
}
