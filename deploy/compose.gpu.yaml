# Laid over compose.yaml by MEANFIELD_DEVICE=cuda deploy/run. Every worker takes the same card.
services:
  coordinator:
    image: ${MEANFIELD_IMAGE:-meanfield-gpu}
    build:
      context: ..
      dockerfile: deploy/Dockerfile.gpu

  worker:
    image: ${MEANFIELD_IMAGE:-meanfield-gpu}
    command:
      - --coordinator=${MEANFIELD_COORDINATOR:-coordinator:7070}
      - --device=cuda
      - --health=127.0.0.1:7071
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${MEANFIELD_CARD:-0}"]
              capabilities: [gpu]
