# SPDX-License-Identifier: GPL-2.0-only OR MIT
LIBRARIES += libnl-genl-3.0:libnl-genl-3-dev
