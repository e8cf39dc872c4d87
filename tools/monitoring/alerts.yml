# SPDX-License-Identifier: GPL-2.0
#
# Example rules for pagecachetop@cgroup.service. The thresholds are starting points.
groups:
  - name: pagecachetop
    rules:
      - alert: PageCacheThrashing
        expr: rate(pagecachetop_cgroup_refaulted_bytes_total[5m]) > 10 * 2^20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }} keeps reading back what reclaim took"
          description: "Its files do not fit. To see who pushes them out, run: pagecachetop eviction"

      - alert: PageCacheHitRatioLow
        expr: |
          rate(pagecachetop_cgroup_hits_total[5m]) / rate(pagecachetop_cgroup_lookups_total[5m]) < 0.8
          and rate(pagecachetop_cgroup_misses_total[5m]) > 100
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.cgroup }} waits for the disk on many of its reads"
          description: "To see for which files, run: pagecachetop --sort misses"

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
