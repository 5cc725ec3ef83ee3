# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The assembler reads these, so the compiler does not list them as dependencies.
$(OBJ)/lib/formats/html/page.o: $(wildcard $(addprefix lib/formats/html/*.,js css html))
