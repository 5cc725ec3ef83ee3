# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The control library keeps its private functions to itself.
$(TRACECTL): $(OBJ)/lib/common/text.o $(OBJ)/lib/common/json.o
