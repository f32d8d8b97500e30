# SPDX-License-Identifier: GPL-2.0
# Finds kselftest_harness.h. KSELFTEST_DIR is a kernel checkout, or a folder with the header;
# by default it is taken from Debian's kernel source.
ifndef KSELFTEST_DIR
KSELFTEST_DIR := $(shell $(TOP)/selftests/guest/fetch kselftest)
endif
HARNESS_FLAGS := -isystem $(KSELFTEST_DIR) -isystem $(KSELFTEST_DIR)/tools/testing/selftests
