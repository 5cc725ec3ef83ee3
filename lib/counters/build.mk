# SPDX-License-Identifier: GPL-2.0-only OR MIT
EXTRA_LDLIBS += -lpfm
EXTRA_PACKAGES += libpfm4-dev

# The tables of counters leave out trailing fields that take their defaults.
$(OBJ)/lib/counters/%.o: EXTRA_CFLAGS += -Wno-missing-field-initializers
