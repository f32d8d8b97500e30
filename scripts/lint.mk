# SPDX-License-Identifier: GPL-2.0
# `make lint`, of FILES or of everything. A C file that passed is not checked until it changes.
O := build/lint
FILES ?= $(shell find . .ci -name '.?*' ! -name .ci -prune -o -path ./build -prune -o \
	-type f ! -name 'stackwell' ! -name '*.ko' -print)
override FILES := $(sort $(patsubst $(CURDIR)/%,%,$(abspath $(FILES))))
scripts_of = $(shell awk 'FNR == 1 { if (/^#!.*$(1)/) print FILENAME; nextfile }' $(FILES))

C := $(filter %.c %.h,$(FILES))
KERNEL_C := $(filter module/% selftests/module/%,$(C))
USER_C := $(filter-out $(KERNEL_C) %.h,$(C))
SHELL_SCRIPTS := $(sort $(filter %.sh %.bash,$(FILES)) $(call scripts_of,sh$$))
PYTHON := $(sort $(filter %.py,$(FILES)) $(call scripts_of,python3))
TYPED := $(filter selftests/check selftests/unittest_tap.py selftests/guest/% selftests/bench/% \
	scripts/%,$(PYTHON))
JAVASCRIPT := $(filter %.js,$(FILES))

TOP := $(CURDIR)
include selftests/harness.mk
JDK := /usr/lib/jvm/default-java
USER_FLAGS := -std=gnu11 -D_GNU_SOURCE -DSTACKWELL_VERSION='"0"' -I$(TOP)/userspace \
	-I$(TOP)/include -I$(TOP)/include/uapi -I$(TOP)/selftests -Wa,-I$(TOP)/userspace \
	$(HARNESS_FLAGS) -isystem $(JDK)/include -isystem $(JDK)/include/linux
TIDY := clang-tidy --quiet $(addprefix --extra-arg=,-w -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=10000)

lint: format shell python types javascript $(USER_C:%=$(O)/%.ok) $(if $(KERNEL_C),module) \
	$(if $(filter userspace/%,$(C)),layers headers)

format:
	$(if $(C),clang-format --dry-run --Werror $(C))

shell:
	$(if $(SHELL_SCRIPTS),shellcheck $(SHELL_SCRIPTS))

python:
	$(if $(PYTHON),/usr/bin/python3 -m flake8 $(PYTHON))

types:
	$(if $(TYPED),MYPYPATH=selftests/guest /usr/bin/python3 -m mypy --strict \
		--scripts-are-modules --no-error-summary --cache-dir $(O)/mypy $(TYPED))

javascript:
	$(if $(JAVASCRIPT),NODE_PATH=/usr/share/nodejs /usr/bin/eslint --format unix $(JAVASCRIPT))

$(O)/%.c.ok: %.c .clang-tidy scripts/lint.mk
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) -O2 -Wall -Wextra -Werror -MMD -MP -MT $@ -MF $@.d -S -o /dev/null $<
	$(TIDY) $< -- $(USER_FLAGS)
	@touch $@

# A folder of the reader includes only itself and those before it here.
LAYERS := base elf recording unwind symbols events device runtime record profile views push cli
READER_C := $(shell find userspace -name '*.[ch]')

layers:
	awk -F '["/]' -v layers='$(LAYERS)' ' \
		BEGIN { for (n = split(layers, name, " "); n; n--) rank[name[n]] = n } \
		FNR == 1 { split(FILENAME, path, "/") } \
		/^#include "/ && !(rank[$$2] && rank[$$2] <= rank[path[2]]) { \
			print FILENAME ":" FNR ": " path[2] "/ may not include " $$2 "/"; bad = 1 } \
		END { exit bad }' $(READER_C)

# No name may mean one thing in one header and another in the next.
headers:
	printf '#include "%s"\n' $(sort $(filter %.h,$(READER_C:userspace/%=%))) | \
		$(CC) $(USER_FLAGS) -Wall -Wextra -Werror -fsyntax-only -x c -

module:
	+scripts/lint-module.sh $(O) $(filter %.c,$(KERNEL_C)) -- $(TIDY)

-include $(USER_C:%=$(O)/%.ok.d)
.PHONY: lint format shell python types javascript layers headers module
