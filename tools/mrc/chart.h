/* SPDX-License-Identifier: GPL-2.0 */
/* What a forecast would load at each size, drawn in plain characters. */
#ifndef PAGECACHETOP_CHART_H
#define PAGECACHETOP_CHART_H

#include "mrc/prediction.h"

/* Lines that it has beside those of the curve. */
#define CHART_FRAME_LINES	5

/* Lines of at most @width characters, for the caller to free. Empty if there is no room. */
char *draw_chart(const struct forecast *forecast, unsigned int width, unsigned int height);

#endif
