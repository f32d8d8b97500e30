/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as OpenTelemetry's ExportProfilesServiceRequest, by opentelemetry-proto 1.11. */
#ifndef VIEWS_OTLP_H
#define VIEWS_OTLP_H

#include "views/locations.h"

struct otlp_label {
	const char *key;
	const char *value;
};

typedef VECTOR(struct otlp_label) label_list;

/* All zeros is the default. */
struct otlp_options {
	u64 max_depth;
	label_list labels; /* clean; each replaces what has its key, an earlier label too */
};

/* Each is a profile of its own type. */
enum otlp_series {
	SERIES_WEIGHT,
	SERIES_IDLE,
	/* These are counts that belong to no thread. */
	SERIES_LOST,
	SERIES_THROTTLED,
};

/* One Sample: a stack of the tree, with all the samples that had it. */
struct otlp_stack {
	const char *cgroup; /* which stands for its resource; may be empty */
	enum otlp_series series;
	u32 index;
};

struct otlp {
	/* For the caller to read. Recordings and options that are the same give the same. */
	VECTOR(struct otlp_stack) stacks;
	u64 digest;

	struct profile *profile;
	const struct otlp_options *options;
	struct locations locations;
	const char *host, *kernel, *architecture; /* empty unless all recordings agree */
	u64 start, end; /* in nanoseconds since 1970 */
};

/*
 * Loads the selection into @profile, with recursion folded unless it says otherwise. Like the
 * profile, @otlp lasts until the program ends. Returns 0 or -1.
 */
int otlp_load(struct otlp *otlp, struct profile *profile, const struct selection *selection,
	      const struct otlp_options *options, bool with_losses);
/*
 * Replaces @request with one that holds stacks from @first on, and returns how many: at most
 * @max_count, and no more than fit in @max_size bytes, unless that is none.
 */
size_t otlp_encode(struct otlp *otlp, size_t first, size_t max_count, size_t max_size,
		   struct buffer *request);

#endif
