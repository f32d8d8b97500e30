/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where requests go, and how. Options count above OTEL_EXPORTER_OTLP_PROFILES_*, and those above
 * OTEL_EXPORTER_OTLP_*. No message of this file has a header or a URL in it.
 */
#ifndef PUSH_ENDPOINT_H
#define PUSH_ENDPOINT_H

#include "base/buffer.h"

struct endpoint_header {
	char *name;
	char *value;
};

/* It begins as zeros, and lasts until the program ends. */
struct endpoint {
	char *url;
	char *origin; /* its scheme, host and port, which are no secret */
	VECTOR(struct endpoint_header) headers;
	const char *authorities, *client_certificate, *client_key; /* paths, or NULL */
	u64 timeout_ms, max_timeout_ms; /* of the first try and of any; 0 for none */
	bool wants_gzip;
};

/* These return 0 or -1. @line is "NAME: VALUE" or "NAME=VALUE". */
int endpoint_add_header(struct endpoint *endpoint, const char *line);
int endpoint_add_header_file(struct endpoint *endpoint, const char *path);
/* Takes the rest from the environment. @base_url may be NULL. */
int endpoint_finish(struct endpoint *endpoint, const char *base_url);

/* Adds what a server or libcurl has said, with "[hidden]" for each secret that it repeats. */
void endpoint_quote(const struct endpoint *endpoint, const char *said, struct buffer *text);

/*
 * Takes "KEY=VALUE" off one of OpenTelemetry's lists, which have commas between and %XX within.
 * *@rest is NULL after the last. Returns the key; *@value is NULL if there is no '='.
 */
char *take_listed_pair(char **rest, char **value);

#endif
