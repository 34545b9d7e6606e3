# Installing and packaging; see docs/install.md. packaging/install reads these from its environment.
PREFIX ?= /usr/local
export DESTDIR PREFIX
# What upgrade-test starts from: a commit, by default that of version 0.1.0, or a folder of packages.
FROM ?= 1ec669e91a6f0fd01e42e0469503bab6fc2af4d2
OLD_PACKAGES := $(if $(wildcard $(FROM)/biod_*.deb),$(FROM),.build/old/.build)
DESKTOP_ROOT := $(or $(TEST_ROOT),/var/tmp/biod-desktop-test)

.PHONY: install uninstall install-server uninstall-server deb package-test upgrade-test other-systems-test
.PHONY: install-desktop uninstall-desktop desktop-test

# These build only if nothing is built, since root often has no Swift on its PATH.
install uninstall: $(BUILD)/pam_biod.so
	packaging/install $@ $(BUILD)
	$(if $(filter no,$(DESKTOP)),,packaging/install $@-desktop $(BUILD))

install-server uninstall-server install-desktop uninstall-desktop: $(BUILD)/pam_biod.so
	packaging/install $@ $(BUILD)

$(BUILD)/pam_biod.so:
	$(MAKE) all

deb:
	scripts/dependencies build deb
	$(MAKE) all
	packaging/build-deb

package-test: deb
	scripts/dependencies package-test
	$(AS_ROOT) env MIRROR="$(MIRROR)" TEST_ROOT="$(TEST_ROOT)" packaging/test/run .build/biod_*.deb .build/biod-server_*.deb

upgrade-test: deb
	$(if $(filter $(FROM),$(OLD_PACKAGES)),,packaging/test/build-old $(FROM))
	scripts/dependencies package-test
	$(AS_ROOT) env MIRROR="$(MIRROR)" TEST_ROOT="$(TEST_ROOT)" packaging/test/upgrade $(OLD_PACKAGES) \
	  .build/biod_*.deb .build/biod-server_*.deb

other-systems-test: all
	scripts/dependencies other-systems-test
	packaging/test/other-systems $(BUILD)

desktop-test: deb
	scripts/dependencies desktop-test
	$(AS_ROOT) env MIRROR="$(MIRROR)" Tests/Desktop/make-root $(DESKTOP_ROOT)
	$(AS_ROOT) env ACCEL="$(ACCEL)" /usr/bin/python3 -B -m pytest Tests/Desktop \
	  --machine=$(DESKTOP_ROOT) $$(printf -- '--package=%s ' .build/biod_*.deb .build/biod-desktop_*.deb .build/biod-server_*.deb) $(PYTEST_FLAGS)
