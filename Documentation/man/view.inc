.. SPDX-License-Identifier: GPL-2.0

``-b``, ``--batch``
    Print plain reports instead of the full screen. A pipe or a format other than **table** implies
    this. On SIGINT, SIGTERM or SIGHUP, a last report covers the unfinished interval.
``-d``, ``--delay`` *SECONDS*
    The time between reports. The default is 2.
``-n``, ``--count`` *COUNT*
    Stop after this many reports.

.. include:: table-size.inc

``--`` *COMMAND*...
    Run *COMMAND*, and count only it and its descendants. When it ends, print one report on standard
    error, or to ``--output-file``.

.. include:: filters.inc

Replay
------

``--from`` *FILE*
    Show a recording made by **pagecachetop-record**\ (8). This needs neither root nor the module.
    On a terminal it opens the full screen, unless ``--sum``, ``-d`` or ``-n`` is given. With
    ``-d``, recorded intervals are merged into reports of about that length.
``--since`` *WHEN*, ``--until`` *WHEN*
    Show only the intervals that overlap this span. **pagecachetop**\ (8) lists the time formats.
``--sum``
    Print one report for the whole span. Levels such as **cached** are the last values seen. A file
    or cgroup keeps one row across a reboot. Cannot be combined with ``-d``.

.. include:: output.inc
