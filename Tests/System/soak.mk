.PHONY: soak hardware-test

soak:
	scripts/dependencies build test
	$(MAKE) all
	BIOD_SOAK=1 $(PYTHON) -m pytest -m soak --timeout 0 -rP $(PYTEST_FLAGS)

hardware-test:
	scripts/dependencies build test
	$(MAKE) all
	$(AS_ROOT) scripts/hardware-test $(HARDWARE_FLAGS)
