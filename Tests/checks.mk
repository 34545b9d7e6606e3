# Checks that need builds of their own, each in its folder under .build. See docs/testing.md.
FUZZ_SECONDS := 600
system_tests = $(foreach name,$1 $2,$(or $(wildcard Tests/System/*/test_$(name).py),$(error There is no test_$(name).py)))
# These reach nearly every line of the rules in a fraction of the whole suite's time.
COVERING_TESTS := \
  $(call system_tests,backup deleted_users enrolment restore keychain lockout readers state_folder store,admission audit_retention changes links providers registration server_data sessions signing_in) \
  $(call system_tests,audit_pruning ctap_transport key_changes keyring lock_screens many_items master_key passkeys,absences account_records audience_tokens page_passkeys) \
  $(call system_tests,age credential_helpers fprintd_api other_key_types pinentry run ssh_agent,first_proof moving operator provider_accounts recovery)
# These add the other services, and the server's other threads.
SANITIZED_TESTS := $(COVERING_TESTS) $(call system_tests,driver_faults pam_module who_gets_the_touch,mail page_guards reload)
# Counting straight into the profile's file keeps the counts of a program that is killed, or leaves by _exit.
COVERAGE_FLAGS := --enable-code-coverage -Xswiftc -Xllvm -Xswiftc -runtime-counter-relocation

# $(call instrumented,KIND,SWIFT-FLAGS,PYTEST-ARGUMENTS)
define instrumented
for product in biod biod-drivers biod-server biodPackageTests; do \
  BIOD_INSTRUMENTED=1 swift build --scratch-path .build/$1 $2 --product $$product || exit; \
done
$(WITH_POSTGRES) scripts/test-instrumented $1 $(PYTHON) -m pytest -m 'not release_build' $3 $(PYTEST_FLAGS)
endef

.PHONY: compile-extras fuzz sanitize coverage keepassxc-test

# Nothing else in CI builds the fuzz harnesses or the benchmarks' Swift.
compile-extras:
	scripts/dependencies build
	BIOD_FUZZ=1 swift build --scratch-path .build/extras --target fuzz -Xswiftc -warnings-as-errors
	swift build --package-path bench/Library --scratch-path .build/extras-bench -Xswiftc -warnings-as-errors

fuzz:
	scripts/dependencies build
	BIOD_FUZZ=1 swift build -c release --scratch-path .build/fuzz --product fuzz --sanitize=address \
	  -Xswiftc -sanitize=fuzzer -Xswiftc -enable-testing -Xswiftc -warnings-as-errors
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ)

sanitize:
	scripts/dependencies build test
	$(MAKE) all
	BIOD_VALGRIND=1 $(PYTHON) -m pytest Tests/System/pam/test_pam_failing_calls.py
	$(call instrumented,address,--sanitize=address,$(SANITIZED_TESTS))
	$(call instrumented,thread,--sanitize=thread,$(SANITIZED_TESTS))

coverage:
	scripts/dependencies build test
	$(MAKE) all
	$(call instrumented,coverage,$(COVERAGE_FLAGS),$(COVERING_TESTS) -k 'not postgres')

keepassxc-test:
	scripts/dependencies build keepassxc-test
	$(MAKE) all
	$(AS_ROOT) env MIRROR="$(MIRROR)" Tests/KeePassXC/run $(or $(TEST_ROOT),/var/tmp/biod-keepassxc-test) $(BUILD) $(PYTEST_FLAGS)
