BUILD := .build/release
SWIFT_SOURCES := Package.swift bench/Library Examples Sources Tests
# Tests and benchmarks need root, to make a private mount namespace. They change nothing outside it.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env)
PYTHON := $(AS_ROOT) env PATH="$$PATH:/usr/sbin:/sbin" PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=Tests/System \
  .build/venv/bin/python
WITH_POSTGRES := PYTHONPATH=Tests/System .build/venv/bin/python -B -m support.postgres
SWIFT_TEST_FLAGS := --disable-xctest -Xswiftc -warnings-as-errors

.PHONY: all demo test swift-test system-test bench screenshots lint format clean

all:
	scripts/check-imports
	swift build -c release --disable-local-rpath -Xswiftc -warnings-as-errors
	cp -up $(BUILD)/libpam_biod.so $(BUILD)/pam_biod.so
	for name in age-plugin docker-credential git-credential pinentry; do ln -sf biod-helper $(BUILD)/$$name-biod; done

demo:
	scripts/dependencies build demo
	$(MAKE) all
	scripts/demo

test:
	scripts/dependencies build test
	$(MAKE) swift-test
	$(MAKE) system-test

# The tests that run on PostgreSQL too are those that take an engine.
swift-test:
ifdef ONLY
	selected=$$(swift test list $(SWIFT_TEST_FLAGS) | grep -E '$(ONLY)') && echo "$$selected" && \
	case "$$selected" in \
	  *'(engine:)'*) $(WITH_POSTGRES) swift test $(SWIFT_TEST_FLAGS) --filter '$(ONLY)' ;; \
	  *) swift test $(SWIFT_TEST_FLAGS) --filter '$(ONLY)' ;; \
	esac
else
	$(WITH_POSTGRES) swift test $(SWIFT_TEST_FLAGS)
endif

system-test: all
	$(PYTHON) -m pytest $(PYTEST_FLAGS)

bench:
	scripts/dependencies build test bench
	$(MAKE) all
	$(PYTHON) bench/run.py $(BENCH_FLAGS)
	$(PYTHON) bench/accounts.py $(BENCH_FLAGS)

screenshots: all
	scripts/dependencies test
	$(PYTHON) scripts/screenshots $(SCREENSHOT_FLAGS)

lint:
	scripts/dependencies lint
	swift format lint --strict --recursive $(SWIFT_SOURCES)
	scripts/messages --check
	.build/venv/bin/ruff check
	.build/venv/bin/ruff format --check
	git grep -lE '^#!/(usr/)?bin/(env )?(ba)?sh|^# shellcheck shell=' -- ':!*.md' | xargs shellcheck

format:
	scripts/dependencies lint
	swift format --in-place --recursive $(SWIFT_SOURCES)
	.build/venv/bin/ruff format

clean:
	rm -rf .build

include Tests/System/soak.mk
include Tests/checks.mk
-include packaging/install.mk
