# SPDX-License-Identifier: GPL-2.0
# The reader. Builds $(O)/stackwell, and $(O)/libstackwell.a with all but the commands for the tests.
TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
O ?= $(TOP)/build/reader

CFLAGS ?= -O2 -g
# Without the third, __u64 is a long on ppc64 and a long long everywhere else.
READER_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D__SANE_USERSPACE_TYPES__ \
	-I$(TOP)/userspace -I$(TOP)/include -I$(TOP)/include/uapi \
	-DSTACKWELL_VERSION='"$(file <$(TOP)/VERSION)"'
READER_CFLAGS := -std=gnu11 -Wall -Wextra -pthread
READER_LIBS := -ldw -lelf -ldeflate -lzstd -llzma -lz -liberty -ltraceevent -lncursesw -lm -ldl

SOURCES := $(sort $(wildcard $(TOP)/userspace/*/*.c $(TOP)/userspace/*/*/*.c))
OBJECTS := $(SOURCES:$(TOP)/userspace/%.c=$(O)/%.o)
COMMANDS := $(filter-out $(O)/cli/options/%,$(filter $(O)/cli/%,$(OBJECTS)))

$(O)/stackwell: $(COMMANDS) $(O)/libstackwell.a
	$(CC) $(READER_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

$(O)/libstackwell.a: $(filter-out $(COMMANDS),$(OBJECTS))
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/%.o: $(TOP)/userspace/%.c $(TOP)/VERSION
	@mkdir -p $(@D)
	$(CC) $(READER_CPPFLAGS) $(CPPFLAGS) $(READER_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The assembler includes these, which the compiler does not see.
$(O)/views/flamegraph.o: $(wildcard $(TOP)/userspace/views/page/*)

-include $(OBJECTS:.o=.d)
