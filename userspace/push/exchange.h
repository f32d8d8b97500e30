/* SPDX-License-Identifier: GPL-2.0 */
/* One OTLP request, tried until it has an answer that is final. */
#ifndef PUSH_EXCHANGE_H
#define PUSH_EXCHANGE_H

#include "push/endpoint.h"

enum outcome {
	OUTCOME_TAKEN,
	OUTCOME_PARTLY_TAKEN,
	OUTCOME_TOO_LARGE,
	OUTCOME_REFUSED,
	/* These two have been reported. Nothing is wrong with the request, so it is not dropped. */
	OUTCOME_UNSENT,
	OUTCOME_BAD_SETTINGS,
};

/*
 * Sends @request, and tries again for up to @patience_ns. Replaces @reason with what the receiver
 * said, or with nothing. SIGINT and SIGTERM are let through only while it waits to try again, so
 * that the caller can note the outcome before one ends the process.
 */
enum outcome exchange(const struct endpoint *endpoint, const struct buffer *request,
		      u64 patience_ns, struct buffer *reason);
/* Replaces @packed with the gzip of @request. */
void request_compress(const struct buffer *request, struct buffer *packed);
/* Holds back SIGINT and SIGTERM, or lets them through. */
void hold_stop_signals(bool hold);

#endif
