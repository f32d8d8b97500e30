/* SPDX-License-Identifier: GPL-2.0 */
/* The options that export and push share. */
#ifndef CLI_OPTIONS_OTLP_H
#define CLI_OPTIONS_OTLP_H

#include "cli/options/parser.h"
#include "views/otlp.h"

extern struct otlp_options the_otlp;
extern const struct cli_option otlp_table[];

/* Puts the labels of OTEL_RESOURCE_ATTRIBUTES before those of --label. Returns 0 or -1. */
int otlp_options_finish(void);

#endif
