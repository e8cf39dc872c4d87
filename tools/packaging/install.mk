# SPDX-License-Identifier: GPL-2.0
#
# Installing and packaging. Part of the top-level Makefile.

PREFIX ?= /usr/local
# perf looks for scripts in one place, whatever our prefix is.
PERF_EXEC_DIR ?= $(or $(shell perf --exec-path 2>/dev/null),/usr/lib/perf-core)

PACKAGING := tools/packaging
product_version = $(shell sed -n 's/^#define PCT_VERSION.*"\(.*\)"/\1/p' module/protocol.h)
installed_module = $(DESTDIR)/lib/modules/$(release)/updates/pagecache_trace.ko
dkms_name = pagecache-trace/$(product_version)
dkms_dir = $(DESTDIR)/usr/src/$(subst /,-,$(dkms_name))
man_pages = $(patsubst Documentation/man/%.rst,%,$(wildcard Documentation/man/*.8.rst))
perf_scripts = $(PERF_EXEC_DIR)/scripts/python
units = $(notdir $(wildcard tools/monitoring/*.service))
chart = alerts.yml dashboard.json Chart.yaml values.yaml \
	$(addprefix templates/,$(notdir $(wildcard tools/monitoring/templates/*)))

# MODE:SOURCE:DESTINATION
data_files = \
	644:tools/perf/pagecachetop.py:$(perf_scripts)/pagecachetop.py \
	755:tools/perf/pagecachetop-record:$(perf_scripts)/bin/pagecachetop-record \
	755:tools/perf/pagecachetop-report:$(perf_scripts)/bin/pagecachetop-report \
	$(foreach page,$(man_pages),644:$(BUILD)/man/$(page):$(PREFIX)/share/man/man8/$(page)) \
	644:$(PACKAGING)/pagecachetop.bash:$(PREFIX)/share/bash-completion/completions/pagecachetop \
	644:$(BUILD)/man/pagecachetop-serve.8:$(PREFIX)/share/man/man8/pagecachetop-http.8 \
	$(foreach unit,$(units),644:tools/monitoring/$(unit):$(PREFIX)/lib/systemd/system/$(unit)) \
	$(foreach file,$(chart),644:tools/monitoring/$(file):$(PREFIX)/share/pagecachetop/$(file))

.PHONY: columns man install install-module install-tool install-dkms
.PHONY: uninstall uninstall-module uninstall-tool uninstall-dkms deb rpm
.PHONY: test-install test-package

$(BUILD)/columns.rst: tool
	$(MAKE) -C tools O=$(BUILD)/tools $(BUILD)/tools/columns-rst
	$(BUILD)/tools/columns-rst >$@

columns: $(BUILD)/columns.rst
	cp $< Documentation/reference

man: $(addprefix $(BUILD)/man/,$(man_pages))

$(BUILD)/man/pagecachetop.8: Documentation/reference/columns.rst

$(BUILD)/man/%.8: Documentation/man/%.8.rst $(wildcard Documentation/man/*.inc)
	@command -v rst2man >/dev/null || { echo "install python3-docutils first" >&2; exit 1; }
	@mkdir -p $(@D)
	rst2man --strict $< $@

install: install-module install-tool

uninstall: uninstall-module uninstall-tool uninstall-dkms

install-module: module
	install -D -m 644 $(module_dir)/pagecache_trace.ko $(installed_module)
	$(if $(DESTDIR),,depmod $(release))

uninstall-module:
	@for module in $(DESTDIR)/lib/modules/*/updates/pagecache_trace.ko; do \
		[ -e "$$module" ] || continue; \
		rm -v "$$module"; \
		$(if $(DESTDIR),,depmod "$$(cut -d/ -f4 <<<"$$module")";) \
	done

install-tool: tool man
	$(MAKE) -C tools O=$(BUILD)/tools PREFIX=$(PREFIX) install
	@for file in $(data_files); do \
		IFS=: read -r mode source destination <<<"$$file"; \
		install -v -D -m "$$mode" "$$source" "$(DESTDIR)$$destination"; \
	done

uninstall-tool:
	$(MAKE) -C tools O=$(BUILD)/tools PREFIX=$(PREFIX) uninstall
	@for file in $(data_files); do rm -vf "$(DESTDIR)$${file##*:}"; done
	@[ ! -d $(DESTDIR)$(PREFIX)/share/pagecachetop ] || \
		rmdir $(DESTDIR)$(PREFIX)/share/pagecachetop{/templates,}

install-dkms:
	@$(if $(DESTDIR),,command -v dkms >/dev/null || { echo "install dkms first" >&2; exit 1; })
	for file in Kbuild module/*.[ch] module/*/*.[ch]; do \
		install -D -m 644 $$file $(dkms_dir)/$$file; \
	done
	install -m 755 -t $(dkms_dir)/module module/*.sh
	sed 's/@VERSION@/$(product_version)/' $(PACKAGING)/dkms.conf.in >$(dkms_dir)/dkms.conf
	$(if $(DESTDIR),,dkms install $(dkms_name))

# Leave the sources alone if they belong to the Debian package.
uninstall-dkms:
	@if [ -d $(dkms_dir) ] && ! dpkg-query --search $(dkms_dir) >/dev/null 2>&1; then \
		$(if $(DESTDIR),,[ -z "$$(dkms status $(dkms_name))" ] || dkms remove --all $(dkms_name);) \
		rm -r $(dkms_dir); \
	fi

deb:
	@$(QEMU)/packages build deb
	@$(PACKAGING)/make-deb $(product_version) $(BUILD)/deb

rpm:
	@! command -v dpkg-query >/dev/null || $(QEMU)/packages build rpm
	@$(PACKAGING)/make-rpm $(product_version) $(BUILD)/rpm

test-install:
	@$(QEMU)/packages build guest test lint
	@$(PACKAGING)/test-install

PACKAGE ?= deb

test-package: $(PACKAGE)
	@$(QEMU)/packages guest test dkms
	@$(if $(PREBUILT),$(MAKE) -s -j$$(nproc) module KERNEL=$(GUEST_KERNEL))
	@cd $(BUILD)/$(PACKAGE) && apt-get -qq -o APT::Sandbox::User=$$(id -un) download dkms
	@$(QEMU)/run --no-load --memory 2G --timeout 3600 $(GUEST_KERNEL) \
		'$(PACKAGING)/test-package $(BUILD)/$(PACKAGE) $(if $(PREBUILT),$$PAGECACHE_TRACE_KO)'
