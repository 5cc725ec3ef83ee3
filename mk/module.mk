# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# perfloom.ko. Nothing here loads it.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module: | $(BUILD_MARK)
	+$(Q)scripts/build-module $(KDIR) $(O)/module $(if $(filter 1,$(WERROR)),KCFLAGS=-Werror)
