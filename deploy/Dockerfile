# The monitor alone: without torch, it runs models but does not train them.
# From the top of the repository: docker build -f deploy/Dockerfile -t arenawatch .
FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements/monitor.txt requirements/
RUN python -m venv /venv
RUN /venv/bin/pip install --no-cache-dir --no-deps -r requirements/monitor.txt
COPY pyproject.toml README.md ./
COPY monitor monitor/
COPY trainer trainer/
RUN /venv/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --groups video --create-home arenawatch && install -d -o 10001 -m 700 /state
COPY --from=build /venv /venv
ENV PATH=/venv/bin:$PATH
USER 10001
VOLUME /state
EXPOSE 5556 9464
HEALTHCHECK --start-period=30s --timeout=10s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz', timeout=5)"]
ENTRYPOINT ["arenawatch"]
CMD ["monitor", "--config=/site/cameras.toml", "--state-dir=/state", "--http=0.0.0.0:9464"]
