// SPDX-License-Identifier: GPL-2.0
/* The channel file, which serves the ioctls of protocol.h. */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "count/counter.h"
#include "hooks/hooks.h"
#include "hooks/stuck.h"
#include "lib/alloc.h"
#include "limits.h"
#include "sample/unmap.h"
#include "tracefs/access.h"
#include "tracefs/channel.h"
#include "walk/records.h"

struct channel {
	/* Serializes the start, flush and control requests. Walks keep no state here. */
	struct mutex lock;
	struct pct_counter *counter;
	struct pct_sampler *sampler;
	wait_queue_head_t half_full;
};

union request {
	struct pct_hello hello;
	struct pct_walk_request walk;
	struct pct_start_request start;
	struct pct_flush_request flush;
	struct pct_control_request control;
};

static atomic_t nr_channels;

static int channel_open(struct inode *inode, struct file *file)
{
	struct channel *channel;
	int err;

	err = pct_check_access(file);
	if (err)
		return err;
	if (!atomic_add_unless(&nr_channels, 1, PCT_CHANNELS_MAX))
		return -EUSERS;
	channel = pct_zalloc(sizeof(*channel), PCT_MEM_CHANNEL);
	if (!channel) {
		atomic_dec(&nr_channels);
		return -ENOMEM;
	}
	mutex_init(&channel->lock);
	init_waitqueue_head(&channel->half_full);
	file->private_data = channel;
	return nonseekable_open(inode, file);
}

static struct pct_sampler *create_sampler(struct pct_counter *counter,
					  const struct pct_start_request *request)
{
	struct pct_sampler *sampler = pct_sampler_create(counter, request);
	const int err = PTR_ERR_OR_ZERO(sampler) ?: pct_unmap_init(sampler);

	if (!err || IS_ERR(sampler))
		return sampler;
	pct_sampler_destroy(sampler);
	return ERR_PTR(err);
}

static void destroy_sampler(struct pct_sampler *sampler)
{
	pct_unmap_finish(sampler);
	pct_sampler_destroy(sampler);
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct channel *channel = file->private_data;

	if (channel->sampler) {
		pct_sampler_stop(channel->sampler);
		destroy_sampler(channel->sampler);
	}
	if (channel->counter) {
		pct_counter_stop(channel->counter);
		pct_counter_destroy(channel->counter);
		pct_hooks_put();
	}
	mutex_destroy(&channel->lock);
	pct_free(channel, sizeof(*channel), PCT_MEM_CHANNEL);
	atomic_dec(&nr_channels);
	return 0;
}

static int start(struct channel *channel, struct pct_start_request *request)
{
	struct pct_sampler *sampler = NULL;
	struct pct_counter *counter;
	int err;

	lockdep_assert_held(&channel->lock);
	memset(request->message, 0, sizeof(request->message));
	if (channel->counter)
		return -EBUSY;
	counter = pct_counter_create(request, &channel->half_full);
	if (IS_ERR(counter))
		return PTR_ERR(counter);
	if (request->flags & PCT_START_SAMPLES)
		sampler = create_sampler(counter, request);
	err = PTR_ERR_OR_ZERO(sampler) ?: pct_hooks_get(request->message, sizeof(request->message));
	if (err) {
		if (!IS_ERR_OR_NULL(sampler))
			destroy_sampler(sampler);
		pct_counter_destroy(counter);
		return err;
	}
	/*
	 * Start only now: hooks that run before the page state bits exist increment
	 * pct_doubtful.
	 */
	request->time = ktime_get_mono_fast_ns();
	pct_counter_start(counter);
	if (sampler)
		pct_sampler_start(sampler);
	channel->sampler = sampler;
	pct_find_stuck(counter);
	/* Pairs with channel_poll(), which takes no lock. */
	smp_store_release(&channel->counter, counter);
	return 0;
}

static int flush(struct channel *channel, struct pct_flush_request *request)
{
	int err;

	lockdep_assert_held(&channel->lock);
	if (!channel->counter)
		return -EINVAL;
	err = pct_counter_flush(channel->counter, request,
				channel->sampler ? pct_sampler_flush : NULL, channel->sampler);
	if (!err && request->lost_waits)
		pct_find_stuck(channel->counter);
	return err;
}

static int control(struct channel *channel, const struct pct_control_request *request)
{
	struct pct_sampler *sampler = channel->sampler;

	lockdep_assert_held(&channel->lock);
	if (!sampler)
		return -EINVAL;
	switch (request->action) {
	case PCT_CTL_LEVEL:
		pct_sampler_set_level(sampler, request->cgroup,
				      min_t(u64, request->value, PCT_LEVEL_MAX));
		return 0;
	case PCT_CTL_SWEEP:
		return pct_unmap_sweep(sampler);
	case PCT_CTL_EXCLUDE:
	case PCT_CTL_INCLUDE:
		pct_sampler_exclude(sampler, request->value, request->action == PCT_CTL_EXCLUDE);
		return 0;
	case PCT_CTL_ADD_CGROUP:
		return pct_sampler_replace_cgroup(sampler, 0, request->value);
	case PCT_CTL_DEL_CGROUP:
		return pct_sampler_replace_cgroup(sampler, request->value, 0);
	case PCT_CTL_OVERHEAD:
		pct_budget_set(&sampler->budget, min_t(u64, request->value, PCT_OVERHEAD_ALL));
		pct_unmap_set_priority(sampler);
		return 0;
	case PCT_CTL_GET_MGLRU:
		return PCT_REVISED_MGLRU;
	}
	return -EINVAL;
}

static int serve(struct channel *channel, unsigned int command, union request *request)
{
	int err;

	switch (command) {
	case PCT_IOC_HELLO:
		request->hello = (struct pct_hello){ PCT_PROTOCOL, PCT_VERSION };
		return 0;
	case PCT_IOC_WALK:
		return pct_walk_ioctl(&request->walk);
	case PCT_IOC_START:
	case PCT_IOC_FLUSH:
	case PCT_IOC_CONTROL:
		if (mutex_lock_killable(&channel->lock))
			return -EINTR;
		if (command == PCT_IOC_START)
			err = start(channel, &request->start);
		else if (command == PCT_IOC_FLUSH)
			err = flush(channel, &request->flush);
		else
			err = control(channel, &request->control);
		mutex_unlock(&channel->lock);
		return err;
	}
	return -ENOTTY;
}

static long channel_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	void __user *user = (void __user *)arg;
	size_t size = _IOC_SIZE(command);
	union request request = {};
	int err;

	err = pct_check_access(file);
	if (err)
		return err;
	if (size > sizeof(request))
		return -ENOTTY;
	if ((_IOC_DIR(command) & _IOC_WRITE) && copy_from_user(&request, user, size))
		return -EFAULT;
	err = serve(file->private_data, command, &request);
	/* Copy back on failure too, because the request then holds a message or the size needed. */
	if (err != -ENOTTY && (_IOC_DIR(command) & _IOC_READ) && copy_to_user(user, &request, size))
		return -EFAULT;
	return err;
}

static __poll_t channel_poll(struct file *file, poll_table *wait)
{
	struct channel *channel = file->private_data;
	const struct pct_counter *counter;

	poll_wait(file, &channel->half_full, wait);
	/* Pairs with start(). */
	counter = smp_load_acquire(&channel->counter);
	if (counter && (pct_counter_half_full(counter) ||
			(channel->sampler && pct_sampler_wants_flush(channel->sampler))))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

const struct file_operations pct_channel_fops = {
	.owner		= THIS_MODULE,
	.open		= channel_open,
	.release	= channel_release,
	.unlocked_ioctl	= channel_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.poll		= channel_poll,
};
