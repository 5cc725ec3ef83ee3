# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Programs that these tests compile cannot load sanitized libraries.
RUNS_IN.install := $(if $(SANITIZE),nowhere,host)
