/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CONTROL_H
#define _PCT_CONTROL_H

#include <linux/fs.h>

extern const struct file_operations pct_walk_fs_fops;
extern const struct file_operations pct_walk_file_fops;

#endif /* _PCT_CONTROL_H */
