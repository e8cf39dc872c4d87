/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_RECORDS_H
#define _PCT_RECORDS_H

#include "protocol.h"

int pct_walk_ioctl(struct pct_walk_request *request);

#endif /* _PCT_RECORDS_H */
