# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# At -O2, gcc vectorises only loops whose length it knows.
$(patsubst %,$(OBJ)/lib/store/%.o,pack_integers unpack_integers chunk_decode output): \
	private EXTRA_CFLAGS += -ftree-vectorize
