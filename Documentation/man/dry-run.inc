.. SPDX-License-Identifier: GPL-2.0

``--dry-run``
    Measure and report, but change nothing.
