# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# perfloom.ko. Nothing here loads it.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module: | $(BUILD_MARK)
	+$(Q)scripts/build-module $(KDIR) $(O)/module $(if $(filter 1,$(WERROR)),KCFLAGS=-Werror)

GUEST_MODULES := $(addprefix module-,$(ALL_GUESTS))

.PHONY: $(GUEST_MODULES)
$(GUEST_MODULES): module-%: | $(BUILD_MARK)
	+$(Q)selftests/vm/build-module $* $(O)/vm/$*/module

GUEST_TEST_MODULES := $(addprefix test-modules-,$(ALL_GUESTS))

.PHONY: $(GUEST_TEST_MODULES)
$(GUEST_TEST_MODULES): test-modules-%: module-%
	+$(Q)selftests/vm/build-test-modules $* $(O)/vm/$*/test-modules $(O)/vm/$*/module
