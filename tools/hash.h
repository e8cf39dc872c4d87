/* SPDX-License-Identifier: GPL-2.0 */
/* uthash, ending the tool as an x function does if memory runs out. */
#ifndef PAGECACHETOP_HASH_H
#define PAGECACHETOP_HASH_H

#include "message.h"

#define uthash_fatal(message)	fail("%s", message)
#include <uthash.h>

#endif
