# SPDX-License-Identifier: GPL-2.0
apiVersion: apps/v1
kind: DaemonSet
{{ include "pagecachetop.metadata" (list . dict) }}
spec:
  selector:
    matchLabels: {{- include "pagecachetop.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels: {{- include "pagecachetop.selector" . | nindent 8 }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      securityContext:
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
        # The runtimes' own profiles forbid looking at the host's processes.
        appArmorProfile: {type: Unconfined}
        seLinuxOptions: {type: spc_t}
      {{- if .Values.loader.enabled }}
      initContainers:
        - name: load-module
          image: {{ required "set loader.image, or loader.enabled=false" .Values.loader.image | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.loader.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [SYS_MODULE]}
          volumeMounts:
            - {name: modules, mountPath: /host/lib/modules, readOnly: true}
            - {name: usr, mountPath: /host/usr, readOnly: true}
            - {name: security, mountPath: /sys/kernel/security, readOnly: true}
            - {name: build, mountPath: /tmp}
      {{- end }}
      containers:
        - name: pagecachetop
          image: {{ required "set image to your build of the Containerfile" .Values.image | quote }}
          # Kubernetes gives the host's cgroup namespace only to a privileged container, and the
          # host's name only with its network.
          command: [nsenter, --target, "1", --cgroup, --uts, pagecachetop]
          args:
            - serve
            - --listen=[$(POD_IP)]:{{ .Values.port }}
            {{- if .Values.recording.enabled }}
            - --record=/var/lib/pagecachetop/history.db
            - --keep={{ .Values.recording.keep }}
            - --max-size={{ .Values.recording.maxSize }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          # Five minutes, as a start may have to check or upgrade a large recording.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 30
            failureThreshold: 10
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN     # to open the module
                - SYS_PTRACE    # to read the runtimes' state, through /proc/1/root
                - DAC_OVERRIDE  # to search other users' directories for names
                - SETUID        # these two, to run the HTTP server as nobody
                - SETGID
          volumeMounts:
            - {name: tracing, mountPath: /sys/kernel/tracing}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            {{- if .Values.recording.enabled }}
            - {name: recording, mountPath: /var/lib/pagecachetop}
            {{- end }}
      volumes:
        - {name: tracing, hostPath: {path: /sys/kernel/tracing, type: Directory}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        {{- if .Values.recording.enabled }}
        - {name: recording, hostPath: {path: {{ quote .Values.recording.directory }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if .Values.loader.enabled }}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: usr, hostPath: {path: /usr}}
        - {name: security, hostPath: {path: /sys/kernel/security}}
        - {name: build, emptyDir: {}}
        {{- end }}
