# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# "make test" and its parts.

GUESTS ?= $(if $(wildcard Kbuild),$(DEFAULT_GUESTS))

# $(call guest_packages,GUESTS)
guest_packages = @vm $(if $(filter arm64-%,$(1)),@vm-arm64)

test: STAGES := host sanitize $(GUESTS)
test-host: STAGES := host
test-sanitize: STAGES := sanitize
test-vm: STAGES := $(GUESTS)

.PHONY: test test-host test-sanitize test-vm
test test-host test-sanitize test-vm: | $(BUILD_MARK)
	$(Q)$(INSTALL_PACKAGES) @test $(if $(filter $(GUESTS),$(STAGES)),$(call guest_packages,$(GUESTS)))
	+$(Q)scripts/run-tests $(O) $(STAGES)
