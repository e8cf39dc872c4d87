/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the metrics of a node, and passes them to the process that answers HTTP requests. */
#ifndef PAGECACHETOP_SERVE_H
#define PAGECACHETOP_SERVE_H

#include "why/why.h"

/* server.c: controls pagecachetop-http, whose source is in http/. */

struct server {
	int listener, reports;
};

/* @address is [ADDRESS:]PORT. Exits if it cannot listen there. */
void server_listen(struct server *server, const char *address);
/* Call after signals_open(). The server fails every request once a report is @max_age seconds old. */
void server_start(struct server *server, double max_age);
/* Takes ownership of @fd, a file of metrics. It never blocks, and exits if the server has ended. */
void server_publish(struct server *server, int fd);
void server_stop(struct server *server);

/* exporter.c */

/* Returns what the metrics need of a source. They name the @files busiest files. */
unsigned int exporter_open(uint64_t files);
/*
 * Returns a new file with the metrics up to the current interval. Those of size and why change
 * only if @needs are given, which cover the last @seconds and are not finished yet.
 */
int exporter_update(struct source *source, struct needs *needs, double seconds);

#endif
