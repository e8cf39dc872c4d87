.. SPDX-License-Identifier: GPL-2.0

``--charge-to`` *NAME*
    Charge the pages that are loaded to this cgroup, systemd unit or container. A name without a
    slash is tried as a cgroup first. If all of its processes are in one cgroup below it, that
    cgroup is charged. Pages that are already cached stay charged where they are.
