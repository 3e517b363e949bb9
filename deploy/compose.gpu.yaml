# Laid over ../compose.yaml by MEANFIELD_DEVICE=cuda deploy/run. Every worker takes the same card.
services:
  coordinator:
    image: ${MEANFIELD_IMAGE:-meanfield-gpu}

  worker:
    image: ${MEANFIELD_IMAGE:-meanfield-gpu}
    build:
      context: .
      dockerfile: deploy/Dockerfile.gpu
    command: [--device=cuda]
    restart: on-failure # a worker exits after each CUDA error
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${MEANFIELD_CARD:-0}"]
              capabilities: [gpu]
