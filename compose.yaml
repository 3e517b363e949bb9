# Runs an experiment on four workers of one thread each, and leaves the results in results/NAME:
#
#   MEANFIELD_EXPERIMENT=examples/quadratic.toml docker compose up --scale worker=4
#
# docs/deploy.md lists the other variables. deploy/run drives this file too. No port is published.
x-common: &common
  image: ${MEANFIELD_IMAGE:-meanfield}
  init: true # or a crash would exit 2, as bad input does
  # deploy/enter starts as root, reads the token, and then runs the program as another user.
  user: "0:0"
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID]
  security_opt: ["no-new-privileges:true"]
  read_only: true

x-environment: &environment
  HOME: /home
  MEANFIELD_TOKEN: ${MEANFIELD_TOKEN:-}
  MEANFIELD_KERNEL: ${MEANFIELD_KERNEL:-}

services:
  coordinator:
    <<: *common
    entrypoint: [enter]
    environment:
      <<: *environment
      MEANFIELD_EXPERIMENT: ${MEANFIELD_EXPERIMENT:-examples/quadratic.toml}
    volumes:
      - home:/home
      - ${MEANFIELD_FOLDER:-.}:/work
    depends_on: [worker] # so that it is stopped first, while it can still fetch the particles
    stop_grace_period: 2m # to write a last checkpoint
    healthcheck:
      test: [CMD, enter, worker, --probe, "127.0.0.1:7070"]
      interval: 5s
      timeout: 10s

  worker:
    <<: *common
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BUILDER: ${MEANFIELD_BUILDER:-golang:1.26}
    entrypoint:
      - enter
      - worker
      - --coordinator=${MEANFIELD_COORDINATOR:-coordinator:7070}
      - --threads=${MEANFIELD_THREADS:-1}
      - --give-up=${MEANFIELD_GIVE_UP:-20s}
      - --health=127.0.0.1:7071
    environment: *environment
    volumes:
      - home:/home
    restart: on-failure:2 # not for ever, so that `up` returns after the coordinator has failed
    healthcheck:
      test: [CMD, enter, worker, --probe, "127.0.0.1:7071"]
      interval: 5s
      timeout: 10s

volumes:
  home: # holds the token
