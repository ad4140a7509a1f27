route:
  receiver: staff
  group_by: [alertname, camera]
  group_wait: 5s
  group_interval: 10s  # how long a camera's second emergency waits; the default is 5 minutes
  repeat_interval: 4h

receivers:
  # Until email_configs, slack_configs or webhook_configs is added here, alerts show only on port 9093.
  - name: staff
