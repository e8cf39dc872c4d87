.. SPDX-License-Identifier: GPL-2.0

``--container`` *NAME* | *ID*
    Like ``--cgroup``, for a container. A prefix of the ID is enough.
``--pod`` [*NAMESPACE*/]\ *NAME*
    Like ``--cgroup``, for a Kubernetes pod.
``--unit`` *NAME*
    Like ``--cgroup``, for a systemd unit or slice. A name without a suffix means a service.
