# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The demo, on this machine and in a guest. Neither loads the module on this machine.

GUEST ?= x86-6.12

.PHONY: demo vm-demo
demo:
	$(Q)$(INSTALL_PACKAGES)
	+$(Q)$(MAKE) $(PARALLEL) all
	$(Q)scripts/demo $(O)

# The guest keeps time by counting instructions, so that a busy host adds no stalls of its own.
vm-demo:
	$(Q)$(INSTALL_PACKAGES) $(call guest_packages,$(GUEST))
	+$(Q)O=$(O) selftests/vm/run $(GUEST) --count --add scripts/demo -- demo build
