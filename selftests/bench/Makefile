# SPDX-License-Identifier: GPL-2.0
# The benchmarks' C programs, against the optimized reader: $(O)/bench/X is selftests/X.c.
include $(dir $(lastword $(MAKEFILE_LIST)))../../userspace/Makefile

$(O)/bench/%: $(TOP)/selftests/%.c $(O)/libstackwell.a
	@mkdir -p $(@D)
	$(CC) $(READER_CPPFLAGS) -I$(TOP)/selftests $(READER_CFLAGS) $(CFLAGS) -o $@ $^ \
		$(READER_LIBS) $(PEER_FLAGS)

$(O)/bench/bench/step_timing: private PEER_FLAGS := -fno-omit-frame-pointer -lunwind
