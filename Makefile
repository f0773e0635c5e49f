# Short names for CMake, CTest and the scripts. docs/install.md and docs/developing.md explain them.
# Each target installs the Debian packages that it lacks, unless INSTALL_PACKAGES=no.

BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
export CMAKE_GENERATOR ?= Ninja

# $(call build,PURPOSES OF PACKAGES,CMAKE FLAGS)
define build
	@scripts/install-packages build $(1)
	@cmake -S . -B "$(BUILD)" --log-level=WARNING -DWB_TESTS=OFF -DWB_BENCH=OFF $(2) $(CMAKE_FLAGS)
	@cmake --build "$(BUILD)"
endef

.PHONY: all run check test bench bench-gate lint install package clean
.NOTPARALLEL:

all:
	$(call build)

# Five rounds keep it within a minute on a slow host. A run with an invalid point exits 3 and still
# has a report.
run: all
	@rm -f "$(BUILD)/result.json"
	@"$(BUILD)/bin/wirebench" run --out "$(BUILD)/result.json" $(or $(ARGS),--rounds 5); \
	status=$$?; \
	if [ -s "$(BUILD)/result.json" ]; then \
	  "$(BUILD)/bin/wirebench" report "$(BUILD)/result.json" --format html \
	    --out "$(BUILD)/report.html" && echo "Report: $$(realpath "$(BUILD)/report.html")" || exit; \
	fi; exit $$status

# Many tests mostly wait, so one more runs than there are CPUs.
CTEST = ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error -j "$$(($$(nproc) + 1))" \
  $(if $(ONLY),-R '$(ONLY)')

# A build of its own, without LTO, links in seconds after an edit.
check: override BUILD := $(BUILD)/checks/quick
check:
	$(call build,check,-DWB_TESTS=ON -DWB_PLUGINS=OFF -DWB_LTO=OFF)
	@$(CTEST) -L 'unit|quick'

test:
	$(call build,plugins package test,-DWB_TESTS=ON -DWB_BENCH=ON)
	@test -e "$(BUILD)/lib/wirebench/zenoh.so" || \
	  echo "Zenoh is absent, so its tests are skipped. scripts/fetch-zenoh gets it; see docs/zenoh.md."
	@$(CTEST)

bench:
	$(call build,plugins bench,-DWB_BENCH=ON)
	@$(PYTHON) -B -m bench --build "$(BUILD)" $(if $(ONLY),--only '$(ONLY)') \
	  $(if $(PAIRS),--pairs $(PAIRS)) $(if $(CPUS),--cpus $(CPUS)) \
	  $(if $(MARKDOWN),--markdown '$(MARKDOWN)') $(if $(TOPOLOGY),--topology '$(TOPOLOGY)')

bench-gate:
	$(call build,bench,-DWB_BENCH=ON)
	@$(PYTHON) -B -m bench.gate_targets --build "$(BUILD)" $(ARGS)

lint:
	@scripts/lint $(ONLY)

# zsh and dash leave the ~ of PREFIX=~/.local as it is.
install:
	$(call build,package)
	@umask 022 && cmake --install "$(BUILD)" --prefix "$(PREFIX:~/%=$(HOME)/%)"

package:
	$(call build,plugins package)
	@cd "$(BUILD)" && cpack

clean:
	rm -rf "$(BUILD)"
