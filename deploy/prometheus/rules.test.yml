# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 30s

tests:
  - name: a lasting and a brief incident both alert, and a calm camera does not
    interval: 30s
    input_series:
      - {series: 'arenawatch_incident_open{camera="lasting",kind="behaviour"}', values: 0 0 1x20}
      - {series: 'arenawatch_incidents_total{camera="lasting",kind="behaviour"}', values: 0 0 1x20}
      - {series: 'arenawatch_incident_open{camera="brief",kind="behaviour"}', values: 0x22}
      - {series: 'arenawatch_incidents_total{camera="brief",kind="behaviour"}', values: 0 0 1x20}
      - {series: 'arenawatch_incident_open{camera="calm",kind="behaviour"}', values: 0x22}
      - {series: 'arenawatch_incidents_total{camera="calm",kind="behaviour"}', values: 4 4 0x20}
    promql_expr_test:
      - expr: count by (camera) (ALERTS{alertname="ArenawatchBehaviour",alertstate="firing"})
        eval_time: 90s
        exp_samples: [{labels: '{camera="lasting"}', value: 1}, {labels: '{camera="brief"}', value: 1}]
    alert_rule_test:
      - alertname: ArenawatchBehaviour
        eval_time: 8m
        exp_alerts:
          - exp_labels: {camera: lasting, kind: behaviour, severity: critical}
            exp_annotations:
              summary: Unusual behaviour on lasting
              description: The monitor's page has the reason and a clip.

  - name: a lost camera alerts unless the loss is brief or the camera is muted
    interval: 30s
    input_series:
      - {series: 'arenawatch_incident_open{camera="lost",kind="camera"}', values: 1x10}
      - {series: 'arenawatch_muted{camera="lost"}', values: 0x10}
      - {series: 'arenawatch_incident_open{camera="muted",kind="camera"}', values: 1x10}
      - {series: 'arenawatch_muted{camera="muted"}', values: 1x10}
      - {series: 'arenawatch_incident_open{camera="blip",kind="camera"}', values: 0 0 0 0 1 0x5}
    promql_expr_test:
      - expr: count by (camera) (ALERTS{alertname="ArenawatchCannotSee",alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{camera="lost"}', value: 1}]

  - name: each failing monitor alerts, and a healthy one does not
    interval: 30s
    input_series:
      - {series: 'up{job="arenawatch",instance="dead"}', values: 1 0x40}
      - {series: 'up{job="arenawatch",instance="healthy"}', values: 1x40}
      - {series: 'arenawatch_stuck{instance="stuck"}', values: 1x40}
      - {series: 'arenawatch_stuck{instance="healthy"}', values: 0x40}
      - {series: 'arenawatch_journal_writable{instance="full"}', values: 0x40}
      - {series: 'arenawatch_journal_writable{instance="healthy"}', values: 1x40}
      - {series: 'arenawatch_frames_total{instance="slow"}', values: 0+600x40}
      - {series: 'arenawatch_frames_dropped_total{instance="slow"}', values: 0+300x40}
      - {series: 'arenawatch_frames_total{instance="healthy"}', values: 0+895x40}
      - {series: 'arenawatch_frames_dropped_total{instance="healthy"}', values: 0+5x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="ArenawatchDown",instance="dead"}', value: 1}
          - {labels: '{alertname="ArenawatchStuck",instance="stuck"}', value: 1}
          - {labels: '{alertname="ArenawatchJournalFailing",instance="full"}', value: 1}
          - {labels: '{alertname="ArenawatchDroppingFrames",instance="slow"}', value: 1}
