/* SPDX-License-Identifier: GPL-2.0 */
/* POST, through libcurl, which is loaded only for this: no other command needs it. */
#ifndef PUSH_HTTP_H
#define PUSH_HTTP_H

#include "push/endpoint.h"

enum body_type {
	BODY_OTHER,
	BODY_PROTOBUF,
	BODY_HTML,
};

struct http_answer {
	long status; /* 0 if none came */
	bool is_hopeless; /* none came, and none will with these settings */
	bool has_timed_out;
	u64 retry_after; /* in seconds, or 0 */
	enum body_type type;
	struct buffer body; /* its beginning; or why none came */
};

/*
 * Returns 0, or -1 if there is no libcurl or it refuses a setting. It connects to nothing yet, so
 * the process may fork. @endpoint outlives the process.
 */
int http_init(const struct endpoint *endpoint);
/* @body is compressed if the endpoint wants that. No redirect is followed. */
void http_post(const struct buffer *body, u64 timeout_ms, struct http_answer *answer);

#endif
