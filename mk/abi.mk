# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The records in abi/ of what programs that are already built depend on. The test install/abi_test
# checks them too.

.PHONY: check-abi update-abi
check-abi update-abi: %-abi: $(EMIT_LIB) $(CONTROL_LIB)
	$(Q)$(INSTALL_PACKAGES) abigail-tools pahole
	$(Q)scripts/abi $* abi include $(filter %.so,$^)
