# SPDX-License-Identifier: GPL-2.0
#
# Rules for "pagecachetop serve" and for pagecachetop@cgroup.service. The thresholds are starting points.
groups:
  - name: pagecachetop
    rules:
      # Seconds a second: at 1, one thread does nothing but wait. Waits for fsync are left out.
      - alert: PageCacheSlow
        expr: rate(pagecachetop_cgroup_read_waited_seconds_total[5m]) > 0.25
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} loses time to the page cache"
          description: "For the cause and a fix, run on {{ $labels.instance }}: pagecachetop why"

      - alert: PageCacheThrashing
        expr: |
          rate(pagecachetop_cgroup_read_waited_seconds_total[5m]) > 0.1
          and rate(pagecachetop_cgroup_refaulted_bytes_total[5m]) > 2^20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} keeps waiting to read back what reclaim took"
          description: "Its files do not fit. For a fix, run on {{ $labels.instance }}: pagecachetop why"

      - alert: PageCacheFinding
        expr: |
          max by (instance, namespace, pod, container, unit, cgroup, finding)
            (pagecachetop_why_waited_seconds / on (instance) group_left pagecachetop_why_interval_seconds) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} loses time: {{ $labels.finding }}"
          description: "For the evidence and a fix, run on {{ $labels.instance }}: pagecachetop why"

      - alert: PageCacheLimitTooLow
        expr: |
          pagecachetop_size_limit_bytes > pagecachetop_size_memory_max_bytes
          and pagecachetop_size_saves_seconds > 0.1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} needs a memory limit of {{ $value | humanize1024 }}B"

      # The second line waits for a day of data, so that a nightly peak has been seen.
      - alert: PageCacheLimitTooHigh
        expr: |
          (pagecachetop_size_memory_max_bytes - 2 * max_over_time(pagecachetop_size_limit_bytes[1d]) > 2^30)
          and pagecachetop_size_limit_bytes offset 1d
        labels:
          severity: info
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} has needed less than half of its memory limit for a day"

      - alert: PageCacheMetricsIncomplete
        expr: pagecachetop_cgroup_complete == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "pagecachetop cannot count everything"
          description: "The cause is in the pod's log, or in: journalctl -u 'pagecachetop*'"

      # Only for the textfile collector. When its reports stop, "serve" fails the scrape instead.
      - alert: PageCacheMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*pagecachetop-.*"} > 300
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.file }} is no longer written"
          description: "Run: systemctl status 'pagecachetop@*'"

      # A service that stops takes its file along, and then no rule above can fire.
      - alert: PageCacheMetricsMissing
        expr: |
          (max_over_time(pagecachetop_cgroup_complete[1d]) unless pagecachetop_cgroup_complete)
          or absent_over_time(pagecachetop_cgroup_complete[1d])
          or (max_over_time(node_textfile_mtime_seconds{file=~".*pagecachetop-.*", file!~".*-cgroup.prom"}[1d])
              unless node_textfile_mtime_seconds)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pagecachetop is not running"
          description: "Look at its pod, or run: systemctl status 'pagecachetop*'"
