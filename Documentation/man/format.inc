.. SPDX-License-Identifier: GPL-2.0

``-J``, ``--json``
    The same as ``--format json``: one object per report, on one line.
``--output-file`` *FILE*
    Write to *FILE*. Each report replaces a regular file atomically, and a failed write leaves the
    old contents. A device or pipe is appended to.
``--bytes``
    Print exact sizes in a table. The other formats always use bytes.
