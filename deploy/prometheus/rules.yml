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

      # One alert for each cause, arena and animal that an incident adds, so that Alertmanager takes none for a
      # repeat of another. Route by `scale` (fast, slow or animal) or by `arena`.
      - alert: ArenawatchBehaviour
        expr: arenawatch:incident_cause:held{kind="behaviour"}
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ if eq $labels.scale "slow" }}A slow change{{ else if eq $labels.scale "animal" }}An animal in trouble
            {{- else }}Unusual behaviour{{ end }} on {{ $labels.camera }}{{ with $labels.arena }}: {{ . }}{{ end }}
          description: >-
            {{ with $labels.animal }}Animal {{ . }}. {{ end }}Cause: {{ $labels.cause }}.
            The monitor's page has the reason and any clip.

      - alert: ArenawatchCannotSee
        expr: arenawatch:cannot_see:held
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} is not being watched"
          description: "The camera is lost or its picture is unusable. The monitor's page says which."

      # The monitor opens no incident for one arena that it cannot see, since a well may be empty. This finds one
      # that it did see in the last day. It is for information: an animal that is missing has its own incident.
      - alert: ArenawatchArenaUnseen
        expr: >
          (arenawatch_arena_state == 2 and last_over_time(arenawatch_arena_score[1d]) >= 0
          unless arenawatch_arena_muted)
          unless on(job, instance, camera) (arenawatch_state{state="cannot_see"} == 1 or arenawatch_muted == 1)
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Nothing is seen on {{ $labels.camera }}: {{ $labels.arena }}"
          description: "This arena has had no verdict for half an hour. Check whether it is fogged, covered or empty."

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
