.. SPDX-License-Identifier: GPL-2.0

Filters
-------

Filters can be repeated. Filters of the same kind are ORed, and different kinds are ANDed.

``-p``, ``--pid`` *PID*
    Count only this process.
``--children``
    With ``-p``, count its descendants too. An orphaned process drops out in the next interval, so
    select a daemon by its unit instead.
``--path`` *PATH*
    Count only files opened at or under this path, including the mounts below it and bind mounts of
    it. The path is resolved again for each report and whenever the mounts change.
    /proc/*PID*/root/... reaches into the mounts of that process.
``--cgroup`` *PATH*
    Count only tasks in this cgroup or below it. Give the name from /proc/*PID*/cgroup, or the
    cgroup's directory.

.. include:: workloads.inc
