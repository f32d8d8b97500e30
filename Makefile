# SPDX-License-Identifier: GPL-2.0
# `make help` lists the targets. Everything is built under build/.
VERSION := $(file <VERSION)
KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD := $(CURDIR)/build
MODULE_BUILD ?= $(BUILD)/module-$(notdir $(realpath $(KDIR)))
CHECK_FLAGS = $(if $(KERNEL),--kernel $(KERNEL)) $(if $(ARCH),--arch $(ARCH)) $(TESTS)

BENCHMARKS = $(wildcard $(patsubst %,selftests/bench/bench_%.py,$(or $(TESTS:bench_%=%),*)))

MAKEFLAGS += --no-print-directory

all: module reader ## stackwell.ko and stackwell; KDIR=DIR names the kernel's headers
	cp --remove-destination $(MODULE_BUILD)/stackwell.ko $(BUILD)/reader/stackwell .

reader: ## the reader alone, as build/reader/stackwell
	$(MAKE) -f userspace/Makefile O=$(BUILD)/reader

# Kbuild writes beside the sources, so it gets a tree of links for each kernel.
module:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR):" \
		"run 'make deps', or name them with KDIR=DIR." >&2; exit 1; }
	@scripts/link-tree.sh $(MODULE_BUILD) Kbuild VERSION include module selftests/module
	$(MAKE) -C $(KDIR) M=$(MODULE_BUILD) modules

test-module: module
	$(if $(wildcard selftests/module/Kbuild),$(MAKE) -C $(KDIR) M=$(MODULE_BUILD)/selftests/module modules)

selftests:
	$(MAKE) -f selftests/Makefile O=$(BUILD)/selftests

workloads:
	$(MAKE) -f selftests/Makefile O=$(BUILD)/selftests workloads

reader-tests:
	$(MAKE) -f selftests/reader/Makefile O=$(BUILD)/sanitized $(GOALS)

deps: ## install what building and installing need
	@scripts/install-packages.sh --kernel-headers $(KDIR) build install

demo: ## profile a deep program in a throwaway guest
	@scripts/install-packages.sh build guest
	@selftests/guest/run --share $(BUILD)/demo -- $(CURDIR)/scripts/demo.sh
	@printf '\n%s\n' "Open $(BUILD)/demo/flamegraph.html in a browser." \
		"For a command of your own: selftests/guest/run -c 'modprobe stackwell; COMMAND'"

check: ## the tests; KERNEL=, ARCH= and TESTS= choose some
	@scripts/install-packages.sh build guest test $(filter debug,$(KERNEL))
	@selftests/check $(CHECK_FLAGS)

check-all: ## the slow tests too, on every kernel and architecture
	@scripts/install-packages.sh build guest test debug deb check-all
	@selftests/check --all $(CHECK_FLAGS)

lint: ## the linters; FILES= chooses some files
	@scripts/install-packages.sh build guest lint
	@$(MAKE) -s -k -j$$(nproc) --output-sync -f scripts/lint.mk

bench: ## the benchmarks; TESTS= chooses some
	@scripts/install-packages.sh build guest test bench
	@$(MAKE) -s reader workloads
	@test -n "$(BENCHMARKS)" || { echo "No such benchmark." >&2; exit 1; }
	@status=0; for bench in $(BENCHMARKS); do echo "# $$bench"; \
		STACKWELL=$(BUILD)/reader/stackwell STACKWELL_WORKLOADS=$(BUILD)/selftests \
		PYTHONPATH=selftests/guest /usr/bin/python3 -B $$bench || status=1; done; exit $$status

include scripts/install.mk

clean:
	$(RM) -r $(BUILD) stackwell stackwell.ko

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

.PHONY: all reader module test-module selftests workloads reader-tests deps check check-all \
	demo lint bench clean help
