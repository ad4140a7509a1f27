# The monitor decides what is an incident, so these rules set no threshold on the score.
groups:
  - name: arenawatch
    rules:
      # The counter catches an incident that opened and resolved between two scrapes.
      - alert: ArenawatchBehaviour
        expr: >
          arenawatch_incident_open{kind="behaviour"} == 1
          or increase(arenawatch_incidents_total{kind="behaviour"}[2m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Unusual behaviour on {{ $labels.camera }}"
          description: "The monitor's page has the reason and a clip."

      - alert: ArenawatchCannotSee
        expr: arenawatch_incident_open{kind="camera"} == 1 unless ignoring(kind) arenawatch_muted == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} is not being watched"
          description: "The camera is lost or its picture is unusable. The monitor's page says which."

      - alert: ArenawatchDown
        expr: up{job="arenawatch"} == 0 or absent(up{job="arenawatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A monitor does not answer"
          description: "None of its cameras is being watched."

      - alert: ArenawatchStuck
        expr: arenawatch_stuck == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The monitor on {{ $labels.instance }} is stuck"
          description: "It publishes no events. Check its disk, then restart it."

      - alert: ArenawatchJournalFailing
        expr: arenawatch_journal_writable == 0 or increase(arenawatch_events_not_durable_total[10m]) > 0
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
