# The monitor decides what is an incident, so these rules set no threshold on the score.
groups:
  - name: arenawatch
    rules:
      # While a monitor does not answer, its last word stands: a failed scrape must not resolve an alert.
      - record: arenawatch:incident_cause:held
        expr: arenawatch_incident_cause or (arenawatch:incident_cause:held and on(job, instance) up == 0)
      - record: arenawatch:cannot_see:held
        expr: >
          (arenawatch_incident_open{kind="camera"} == 1 unless ignoring(kind) arenawatch_muted == 1)
          or (arenawatch:cannot_see:held and on(job, instance) up == 0)
      - record: arenawatch:stuck:held
        expr: arenawatch_stuck or (arenawatch:stuck:held and on(job, instance) up == 0)
      - record: arenawatch:journal_writable:held
        expr: arenawatch_journal_writable or (arenawatch:journal_writable:held and on(job, instance) up == 0)
      - record: arenawatch:answering:sum
        expr: sum(up{job="arenawatch"})

      # One alert for each cause of each incident, so that Alertmanager takes none for a repeat of another.
      - alert: ArenawatchBehaviour
        expr: arenawatch:incident_cause:held{kind="behaviour"}
        labels: {severity: critical}
        annotations:
          summary: "Unusual behaviour on {{ $labels.camera }}"
          description: "Cause: {{ $labels.cause }}. The monitor's page has the reason and a clip."

      - alert: ArenawatchCannotSee
        expr: arenawatch:cannot_see:held
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} is not being watched"
          description: "The camera is lost or its picture is unusable. The monitor's page says which."

      # By the share of scrapes, because a monitor that keeps crashing answers now and then.
      - alert: ArenawatchDown
        expr: avg_over_time(up{job="arenawatch"}[1m]) < 0.6 or absent(up{job="arenawatch"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "A monitor does not answer"
          description: "It misses many scrapes, or all. Its cameras may not be watched."

      # Service discovery drops a pod that has gone, which leaves no target to be down.
      - alert: ArenawatchMissing
        expr: count(up{job="arenawatch"}) < max_over_time(arenawatch:answering:sum[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A monitor has disappeared"
          description: "There are fewer than in the last day. If that is intended, silence this for a day."

      - alert: ArenawatchStuck
        expr: arenawatch:stuck:held == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The monitor on {{ $labels.instance }} is stuck"
          description: "It publishes no events. Check its disk, then restart it."

      - alert: ArenawatchJournalFailing
        expr: arenawatch:journal_writable:held == 0 or increase(arenawatch_events_not_durable_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The journal on {{ $labels.instance }} cannot be written"
          description: "Events are still published, but cannot be replayed. Check the disk."

      - alert: ArenawatchDroppingFrames
        expr: >
          rate(arenawatch_frames_dropped_total[5m])
          / (rate(arenawatch_frames_dropped_total[5m]) + rate(arenawatch_frames_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} drops over a tenth of its frames"
          description: "Lower its resolution or frame rate, or move cameras to another machine."
