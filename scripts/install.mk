# SPDX-License-Identifier: GPL-2.0
# Installing. With DESTDIR only files are copied, and DKMS is left to the package's scripts.
PREFIX ?= /usr/local
# DKMS looks nowhere else, whatever PREFIX is.
DKMS_SOURCE = $(DESTDIR)/usr/src/stackwell-$(VERSION)
SHARE = $(DESTDIR)$(PREFIX)/share
PROGRAM = $(DESTDIR)$(PREFIX)/bin/stackwell
COMPLETION = $(SHARE)/bash-completion/completions/stackwell
UNIT_FOLDER ?= $(PREFIX)/lib/systemd/system
UNITS = $(notdir $(wildcard systemd/*.service))
GROUP_FILE = $(DESTDIR)$(PREFIX)/lib/sysusers.d/stackwell.conf
HAS_SYSTEMD = $(if $(DESTDIR),,$(wildcard /run/systemd/system))
MAN_PAGES = $(notdir $(wildcard man/*.[1-8]))
man_folder = $(SHARE)/man/man$(subst .,,$(suffix $(1)))
MODULE_SOURCES = Kbuild VERSION $(shell find include module -name '*.[chS]' ! -name features.h \
	-o -name '*.sh')

install: install-module ## the module through DKMS, the reader and its units; takes PREFIX= and DESTDIR=
	@$(MAKE) install-units

install-reader: reader
	install -D -m 755 $(BUILD)/reader/stackwell "$(PROGRAM)"
	install -D -m 644 completion/stackwell.bash "$(COMPLETION)"
	install -D -m 644 -t "$(SHARE)/doc/stackwell/examples" examples/modprobe.conf
	@$(foreach page,$(MAN_PAGES),sed 's/@VERSION@/$(VERSION)/' man/$(page) | \
		install -D -m 644 /dev/stdin "$(call man_folder,$(page))/$(page)" &&) true

# They stay as they were: disabled, or running the new release.
install-units: install-reader
	install -D -m 644 systemd/sysusers.conf "$(GROUP_FILE)"
	@$(foreach unit,$(UNITS),sed 's|@PROGRAM@|$(PREFIX)/bin/stackwell|' systemd/$(unit) | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNIT_FOLDER)/$(unit)" &&) true
	$(if $(HAS_SYSTEMD),systemd-sysusers "$(GROUP_FILE)" && systemctl daemon-reload && \
		systemctl try-restart $(UNITS))

install-module:
	@$(if $(DESTDIR),,scripts/dkms.sh check $(VERSION))
	$(RM) -r "$(DKMS_SOURCE)"
	@for file in $(MODULE_SOURCES); do \
		install -D -m $$([ -x $$file ] && echo 755 || echo 644) $$file \
			"$(DKMS_SOURCE)/$$file" || exit; done
	@sed 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION="$(VERSION)"/' dkms.conf | \
		install -m 644 /dev/stdin "$(DKMS_SOURCE)/dkms.conf"
	@$(if $(DESTDIR),,scripts/dkms.sh install $(VERSION))

uninstall: ## undo make install; the service's recordings stay
	-$(if $(HAS_SYSTEMD),systemctl disable --now $(UNITS))
	@$(if $(DESTDIR),,scripts/dkms.sh remove)
	$(RM) -r "$(DKMS_SOURCE)" "$(SHARE)/doc/stackwell" "$(DESTDIR)/run/stackwell"
	$(RM) "$(PROGRAM)" "$(COMPLETION)" "$(GROUP_FILE)" \
		$(foreach unit,$(UNITS),"$(DESTDIR)$(UNIT_FOLDER)/$(unit)") \
		$(foreach page,$(MAN_PAGES),"$(call man_folder,$(page))/$(page)")

deb: ## the packages stackwell and stackwell-dkms, in build/deb/
	@scripts/install-packages.sh build deb
	@scripts/build-deb.sh $(BUILD)/deb

.PHONY: install install-reader install-units install-module uninstall deb
