// SPDX-License-Identifier: GPL-2.0
#include "cli/options/otlp.h"

#include <stdint.h>

#include "base/message.h"
#include "base/parse.h"
#include "profile/depth_limit.h"
#include "push/endpoint.h"

#define LABELS_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"

struct otlp_options the_otlp;

static char *clean_copy(const char *string)
{
	AUTO_FREE struct buffer text = { 0 };

	text_add_clean(&text, string);
	return xstrdup(text_string(&text));
}

/* @value may be NULL. */
static int add_label(const char *source, const char *key, const char *value)
{
	if (!*key || !value)
		return fail("%s takes KEY=VALUE, such as deployment.environment.name=test", source);
	*vector_push(&the_otlp.labels) = (struct otlp_label){ clean_copy(key), clean_copy(value) };
	return 0;
}

static int take_label(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *value = copy;
	const char *key = strsep(&value, "=");

	return add_label("--label", key, value);
}

static int take_max_depth(const char *text)
{
	return parse_number("--max-depth", text, DEPTH_LIMIT_MIN, INT32_MAX, &the_otlp.max_depth);
}

const struct cli_option otlp_table[] = {
	{ "label", 0, "KEY=VALUE", "an attribute of every OTLP resource; may be repeated",
	  .take = take_label },
	{ "max-depth", 0, "N", "cut the middle out of a stack of over N frames (1000 for a store)",
	  .take = take_max_depth },
	{ 0 },
};

int otlp_options_finish(void)
{
	AUTO_FREE char *list = xstrdup(getenv(LABELS_VARIABLE) ?: "");
	AUTO_FREE label_list given = the_otlp.labels;
	int result = 0;

	the_otlp.labels = (label_list){ 0 };
	for (char *rest = list, *value; rest && !result;) {
		const char *key = take_listed_pair(&rest, &value);

		if (*key || value)
			result = add_label(LABELS_VARIABLE, key, value);
	}
	for (size_t i = 0; i < given.count; i++)
		*vector_push(&the_otlp.labels) = given.items[i];
	return result;
}
