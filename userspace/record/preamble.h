/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of itself: the machine, the command and the settings. */
#ifndef RECORD_PREAMBLE_H
#define RECORD_PREAMBLE_H

#include "device/sampler.h"
#include "recording/model.h"

struct preamble {
	enum purpose purpose;
	VECTOR(struct recording_event) events;
	VECTOR(struct recording_property) properties;
	char serial[24];
};

void preamble_init(struct preamble *preamble, const struct sampling_options *options,
		   const struct sampler *sampler, u64 kernel_digest);
/* For a recording that begins now. @serial is 0 unless it is a piece. */
struct recording_info preamble_info(struct preamble *preamble, u64 serial);

#endif
