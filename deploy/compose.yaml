# deploy/run sets the variables and drives this file. No port is published.
x-common: &common
  image: ${MEANFIELD_IMAGE:-meanfield}
  environment:
    MEANFIELD_TOKEN: ${MEANFIELD_TOKEN:?set it to a long random secret}
    MEANFIELD_KERNEL: ${MEANFIELD_KERNEL:-}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  coordinator:
    <<: *common
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BUILDER: ${MEANFIELD_BUILDER:-golang:1.26}
    entrypoint: [coordinator]
    user: ${MEANFIELD_USER:-65532:65532}
    stop_grace_period: 2m # to write a last checkpoint
    healthcheck:
      test: [CMD, worker, --probe, "127.0.0.1:7070"]
      interval: 5s
      timeout: 10s

  worker:
    <<: *common
    entrypoint: [worker]
    command:
      - --coordinator=${MEANFIELD_COORDINATOR:-coordinator:7070}
      - --threads=${MEANFIELD_THREADS:-0}
      - --health=127.0.0.1:7071
    restart: on-failure
    healthcheck:
      test: [CMD, worker, --probe, "127.0.0.1:7071"]
      interval: 5s
      timeout: 10s
