# SPDX-License-Identifier: GPL-2.0
# Builds each fuzz_NAME.c as $(O)/fuzz/fuzz_NAME, under ASan and UBSan: with ENGINE=libfuzzer
# by clang, and otherwise with seeded.c against the library of the reader's other tests.
FUZZ := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
override CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all

ifeq ($(ENGINE),libfuzzer)
O ?= $(abspath $(FUZZ)/../../build/libfuzzer)
CC := clang
override CFLAGS += -fsanitize=fuzzer-no-link
DRIVER := -fsanitize=fuzzer
else
O ?= $(abspath $(FUZZ)/../../build/sanitized)
DRIVER := $(FUZZ)/seeded.c
endif

all:
include $(FUZZ)/../../userspace/Makefile

TARGETS := $(patsubst $(FUZZ)/%.c,$(O)/fuzz/%,$(wildcard $(FUZZ)/fuzz_*.c))
all: $(TARGETS)

$(TARGETS): $(O)/fuzz/%: $(FUZZ)/%.c $(filter %.c,$(DRIVER)) $(O)/libstackwell.a
	@mkdir -p $(@D)
	$(CC) $(READER_CPPFLAGS) -I$(TOP)/selftests $(READER_CFLAGS) $(CFLAGS) -MMD -MP -o $@ \
		$(DRIVER) $< $(O)/libstackwell.a $(READER_LIBS)

-include $(TARGETS:=.d)
.PHONY: all
