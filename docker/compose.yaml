# docker compose -f docker/compose.yaml up cpu     (or: up cuda)
# Then open the address that it prints. Set JUPYTER_TOKEN to choose the token.
name: manymodes

x-lab: &lab
  ports: ["127.0.0.1:8888:8888"]
  volumes: ["work:/home/lab/work"]
  environment: [JUPYTER_TOKEN]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s # time for a running cell to save

services:
  cpu:
    <<: *lab
    image: manymodes:cpu
    pull_policy: build
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

  cuda:
    <<: *lab
    profiles: [cuda]
    image: manymodes:cuda
    pull_policy: build
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  work:
