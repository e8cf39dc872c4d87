# SPDX-License-Identifier: GPL-2.0
#
# Example rules for pagecachetop@cgroup.service. The thresholds are starting points.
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
          description: "To see for which files, and why, run: pagecachetop wait"

      - alert: PageCacheThrashing
        expr: |
          rate(pagecachetop_cgroup_read_waited_seconds_total[5m]) > 0.1
          and rate(pagecachetop_cgroup_refaulted_bytes_total[5m]) > 2^20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.unit (print $labels.pod \" \" $labels.container) }} keeps waiting to read back what reclaim took"
          description: "Its files do not fit. To see who pushes them out, run: pagecachetop eviction"

      - alert: PageCacheMetricsIncomplete
        expr: pagecachetop_cgroup_complete == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "pagecachetop cannot count everything"
          description: "The cause is in the journal: journalctl -u 'pagecachetop@*'"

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
          description: "Run: systemctl status 'pagecachetop@*'"
