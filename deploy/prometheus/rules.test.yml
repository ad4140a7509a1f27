# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 30s

tests:
  - name: an incident alerts through an outage of its monitor, and ends when the monitor says so
    interval: 30s
    input_series:
      - series: 'arenawatch_incident_cause{instance="a",camera="tank",kind="behaviour",incident="1",cause="stopped"}'
        values: 1 1 stale
      - {series: 'up{instance="a"}', values: 1 1 0x40 1x5}
    alert_rule_test:
      - alertname: ArenawatchBehaviour
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, camera: tank, kind: behaviour, incident: "1", cause: stopped, severity: critical}
            exp_annotations:
              summary: Unusual behaviour on tank
              description: "Cause: stopped. The monitor's page has the reason and any clip."
      - {alertname: ArenawatchBehaviour, eval_time: 22m, exp_alerts: []}

  - name: an alert says which kind it is, and names the arena and the animal
    interval: 30s
    input_series:
      - {series: 'arenawatch_incident_cause{camera="rack",kind="behaviour",cause="slower",scale="slow",arena="B2, B3"}', values: 1x2}
      - {series: 'arenawatch_incident_cause{camera="rack",kind="behaviour",cause="stopped",scale="animal",arena="A1",animal="7"}', values: 1x2}
    alert_rule_test:
      - alertname: ArenawatchBehaviour
        eval_time: 1m
        exp_alerts:
          - exp_labels: {camera: rack, kind: behaviour, cause: slower, scale: slow, arena: "B2, B3", severity: critical}
            exp_annotations:
              summary: "A slow change on rack: B2, B3"
              description: "Cause: slower. The monitor's page has the reason and any clip."
          - exp_labels: {camera: rack, kind: behaviour, cause: stopped, scale: animal, arena: A1, animal: "7", severity: critical}
            exp_annotations:
              summary: "An animal in trouble on rack: A1"
              description: "Animal 7. Cause: stopped. The monitor's page has the reason and any clip."

  - name: an arena that goes out of sight alerts, but not one that is empty or muted, or whose camera is lost
    interval: 1m
    input_series:
      - {series: 'arenawatch_arena_state{camera="rack",arena="fogged"}', values: 0 2x40}
      - {series: 'arenawatch_arena_score{camera="rack",arena="fogged"}', values: 0.2 stale}
      - {series: 'arenawatch_arena_state{camera="rack",arena="empty"}', values: 2x41}
      - {series: 'arenawatch_arena_state{camera="rack",arena="muted"}', values: 0 2x40}
      - {series: 'arenawatch_arena_score{camera="rack",arena="muted"}', values: 0.2 stale}
      - {series: 'arenawatch_arena_muted{camera="rack",arena="muted"}', values: 1x41}
      - {series: 'arenawatch_arena_state{camera="lost",arena="A1"}', values: 0 2x40}
      - {series: 'arenawatch_arena_score{camera="lost",arena="A1"}', values: 0.2 stale}
      - {series: 'arenawatch_state{camera="lost",state="cannot_see"}', values: 0 1x40}
    promql_expr_test:
      - expr: count by (arena) (ALERTS{alertname="ArenawatchArenaUnseen",alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{arena="fogged"}', value: 1}]

  - name: a pod that goes alerts, and one that is replaced under another address does not
    interval: 30s
    input_series:
      - {series: 'up{job="arenawatch",instance="steady"}', values: 1x60}
      - {series: 'up{job="arenawatch",instance="old"}', values: 1x4 0 stale}
      - {series: 'up{job="arenawatch",instance="new"}', values: _x5 0 1x20 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",alertname="ArenawatchMissing"}[12m])', eval_time: 12m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{alertname="ArenawatchMissing"}', value: 1}]

  - name: failed scrapes do not keep a lost camera or a stuck monitor from alerting
    interval: 30s
    input_series:
      - {series: 'arenawatch_incident_open{instance="a",camera="lost",kind="camera"}', values: 1 stale 1 stale 1 stale}
      - {series: 'arenawatch_stuck{instance="a"}', values: 1 stale 1 stale 1 stale}
      - {series: 'up{instance="a"}', values: 1 0 1 0 1 0}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",instance="a"})
        eval_time: 150s
        exp_samples:
          - {labels: '{alertname="ArenawatchCannotSee"}', value: 1}
          - {labels: '{alertname="ArenawatchStuck"}', value: 1}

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
