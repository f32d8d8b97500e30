# SPDX-License-Identifier: GPL-2.0
# The reader, its C tests and the tools of its Python tests, under ASan and UBSan.
HERE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
O ?= $(abspath $(HERE)/../../build/sanitized)
override CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all

all:
include $(HERE)/../../userspace/Makefile
include $(HERE)/../harness.mk

PROGRAMS := $(patsubst $(HERE)/%.c,$(O)/tests/%,$(wildcard $(HERE)/test_*.c $(HERE)/slow_*.c))
TOOLS := $(patsubst $(HERE)/%.c,$(O)/%,$(wildcard $(HERE)/tools/*.c))

all: $(PROGRAMS) tools
tools: $(O)/stackwell $(TOOLS)

define link
@mkdir -p $(@D)
$(CC) $(READER_CPPFLAGS) -I$(TOP)/selftests $(HARNESS_FLAGS) $(READER_CFLAGS) $(CFLAGS) \
	-MMD -MP -o $@ $< $(O)/libstackwell.a $(READER_LIBS)
endef

$(PROGRAMS): $(O)/tests/%: $(HERE)/%.c $(O)/libstackwell.a
	$(link)

$(TOOLS): $(O)/%: $(HERE)/%.c $(O)/libstackwell.a
	$(link)

-include $(PROGRAMS:=.d) $(TOOLS:=.d)
.PHONY: all tools
