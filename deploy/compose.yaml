# The monitor with Prometheus, Alertmanager and Grafana. docs/deployment.md has the steps.
# Every port is published on the host's loopback only, which is what makes plain ZeroMQ safe here.
# That needs Docker Engine 28 or later: before it, machines on the same network can reach such ports.
name: arenawatch

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    options: {max-size: 10m, max-file: "3"}

services:
  monitor:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    command:
      - monitor
      - --config=/site/cameras.toml
      - --state-dir=/state
      - --http=0.0.0.0:9464
      - --zmq=tcp://0.0.0.0:5556
      - --plain-zmq
    init: true
    read_only: true
    env_file: cameras.env
    environment:
      ARENAWATCH_TOKEN: ${ARENAWATCH_TOKEN:?set it in deploy/.env}
    volumes: ["./site:/site:ro", "state:/state"]
    ports: ["127.0.0.1:9464:9464", "127.0.0.1:5556:5556"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    volumes: ["./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro", "alertmanager:/alertmanager"]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/arenawatch.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  state:
  prometheus:
  alertmanager:
  grafana:
