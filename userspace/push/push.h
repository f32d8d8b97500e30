/* SPDX-License-Identifier: GPL-2.0 */
/* Sends the finished pieces of a folder to an OTLP receiver, oldest first. */
#ifndef PUSH_PUSH_H
#define PUSH_PUSH_H

#include "push/endpoint.h"
#include "push/ledger.h"
#include "views/otlp.h"

/* Below this, little but the resource would fit in a request. */
#define MIN_REQUEST_SIZE 1024

struct push {
	const char *folder;
	bool follows;
	u64 patience_ns; /* for one request */
	u64 max_size; /* of a request, before gzip */
	struct endpoint endpoint;
	struct ledger ledger;
	const struct selection *selection; /* with no inputs */
	const struct otlp_options *otlp;
};

/* What became of a piece. It is the exit status of the process that had it. */
enum fate {
	FATE_SENT = 10,
	FATE_REFUSED, /* in part or in whole */
	FATE_DAMAGED,
	FATE_DENIED, /* it may be readable another time */
	FATE_REMOVED,
	/* These two end the run, and leave the piece to the next. */
	FATE_STOPPED,
	FATE_BAD_SETTINGS,
};

enum push_result {
	PUSH_COMPLETE,
	PUSH_INCOMPLETE,
	PUSH_BAD_SETTINGS,
};

/* The ledger is open, and http_init() has been called. */
enum push_result push_folder(const struct push *push);
/*
 * Sends one piece, and notes its fate in the ledger. It frees nothing, so it needs a process of its
 * own, which holds back SIGINT and SIGTERM.
 */
enum fate push_piece(const struct push *push, const struct piece *piece);

#endif
