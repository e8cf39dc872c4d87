/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGECACHETOP_SCREEN_H
#define PAGECACHETOP_SCREEN_H

#include "views/top.h"

/* Runs the full screen. Returns false at once if the terminal cannot do that. */
bool top_screen(struct top *top);

#endif
