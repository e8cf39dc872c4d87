/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CHANNEL_H
#define _PCT_CHANNEL_H

#include <linux/fs.h>

extern const struct file_operations pct_channel_fops;

#endif /* _PCT_CHANNEL_H */
