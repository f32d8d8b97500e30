// SPDX-License-Identifier: GPL-2.0
/* stat's arithmetic and layout, for the hardware counts that an emulator does not have. */
#include "harness.h"

#include "views/stat_table.h"

struct count {
	const char *event;
	u64 count;
	int percent_running; /* negative where the event is not supported */
};

static const struct count counts[] = {
	{ "cpu-clock", 2000000000, 100 },
	{ "cs", 1234568, 100 },
	{ "cycles", 3000000000, 50 },
	{ "instructions", 3000000000, 100 },
	{ "stalled-cycles-frontend", 600000000, 100 },
	{ "branches", 0, 0 },
	{ "branch-misses", 0, -1 },
};

static const char *table_text(struct stat_table table)
{
	struct counter counters[ARRAY_SIZE(counts)];
	struct event_list events = { 0 };
	static char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		event_list_parse(&events, counts[i].event);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		counters[i] = (struct counter){
			.event = &events.list.items[i],
			.fds.count = 1,
			.is_supported = counts[i].percent_running >= 0,
			.scale = i ? 1 : 1e-6,
			.unit = i ? NULL : "msec",
			.latest = { counts[i].count, counts[i].percent_running < 0 ? 0 : 100,
				    MAX(counts[i].percent_running, 0) },
			.error = 1.5,
		};
	table.counters = counters;
	table.nr_counters = ARRAY_SIZE(counts);
	table.elapsed_ns = NSEC_PER_SEC;
	stat_table_print(&table, out);
	fclose(out);
	return text;
}

TEST(columns_line_up)
{
	EXPECT_STREQ(
		"          2,000.00 msec cpu-clock                #    2.000  CPUs utilized\n"
		"         1,234,568      cs                       #  617.284  K/sec\n"
		"     6,000,000,000      cycles                   #    3.000  GHz                     (50.00%)\n"
		"     3,000,000,000      instructions             #     0.50  insn per cycle\n"
		"                                                 #     0.20  stalled cycles per insn\n"
		"       600,000,000      stalled-cycles-frontend  #    10.00% frontend cycles idle\n"
		"     <not counted>      branches                                                     (0.00%)\n"
		"   <not supported>      branch-misses\n",
		table_text((struct stat_table){ 0 }));
}

TEST(every_separated_line_has_seven_fields)
{
	EXPECT_STREQ("2000.00,msec,cpu-clock,100,100.00,2.000,CPUs utilized\n"
		     "1234568,,cs,100,100.00,617.284,K/sec\n"
		     "6000000000,,cycles,50,50.00,3.000,GHz\n"
		     "3000000000,,instructions,100,100.00,0.50,insn per cycle\n"
		     ",,,,,0.20,stalled cycles per insn\n"
		     "600000000,,stalled-cycles-frontend,100,100.00,10.00,frontend cycles idle\n"
		     "<not counted>,,branches,0,0.00,,\n"
		     "<not supported>,,branch-misses,0,100.00,,\n",
		     table_text((struct stat_table){ .separator = "," }));
}

TEST(a_second_metric_keeps_to_the_added_columns)
{
	struct stat_table table = { .time_ns = 1500000000, .is_per_cpu = true, .separator = "," };

	EXPECT_NE(NULL, strstr(table_text(table),
			       "\n     1.500000000,CPU0,,,,,,0.20,stalled cycles per insn\n"));
	table = (struct stat_table){ .has_errors = true, .separator = "," };
	EXPECT_NE(NULL, strstr(table_text(table),
			       "\n3000000000,,instructions,1.50%,100,100.00,0.50,insn per cycle\n"
			       ",,,,,,0.20,stalled cycles per insn\n"));
	table.separator = NULL;
	EXPECT_NE(NULL,
		  strstr(table_text(table), "GHz                     ( +-  1.50% )  (50.00%)\n"));
}

TEST_HARNESS_MAIN
