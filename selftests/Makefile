# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# kselftest's usual entry points. The rules are in ../mk/selftests.mk.

TOP := $(MAKE) --no-print-directory -C .. $(if $(O),O=$(abspath $(O)))

.PHONY: all run_tests
all:
	+@$(TOP) selftests

run_tests:
	+@$(TOP) run_tests
