# SPDX-License-Identifier: GPL-2.0
#
# Keeps each node's metrics by container current for node_exporter's textfile collector.
# The node loads the module. Set the image to your build of the Containerfile, and the
# path of "metrics" to the collector's directory.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pagecachetop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pagecachetop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pagecachetop
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: pagecachetop
          image: pagecachetop:local
          # Kubernetes gives the host's cgroup namespace only to a privileged container.
          command: [nsenter, --target, "1", --cgroup, pagecachetop]
          args: [cgroup, --by, container, --delay, "15", --format, prometheus,
                 --output-file, /metrics/pagecachetop-cgroup.prom]
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN     # to open the module
                - SYS_PTRACE    # to read the runtimes' state, through /proc/1/root
                - DAC_OVERRIDE  # to write in the collector's directory
            seccompProfile:
              type: RuntimeDefault
            # The runtimes' own profiles forbid looking at the host's processes.
            appArmorProfile:
              type: Unconfined
          volumeMounts:
            - {name: tracing, mountPath: /sys/kernel/tracing}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: metrics, mountPath: /metrics}
      volumes:
        - name: tracing
          hostPath: {path: /sys/kernel/tracing, type: Directory}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: metrics
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
