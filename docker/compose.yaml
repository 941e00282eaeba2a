name: climblab

x-shared: &shared
  # The viewer listens on loopback, which must be the host's for a browser to reach it.
  network_mode: host
  init: true
  # Training saves a checkpoint at the end of the iteration in which it is stopped.
  stop_grace_period: 1m

services:
  cpu:
    <<: *shared
    build: {context: .., dockerfile: docker/cpu.Dockerfile}
    volumes: [logs:/climblab/logs, outputs:/climblab/outputs]

  isaacsim:
    <<: *shared
    profiles: [isaacsim]
    build: {context: .., dockerfile: docker/isaacsim.Dockerfile}
    # Accepting NVIDIA's license is left to you: set ACCEPT_EULA=Y.
    # Isaac Sim's python.sh does not pass signals on, so init sends them to the whole group.
    environment: [ACCEPT_EULA, DISPLAY, NVIDIA_DRIVER_CAPABILITIES=all, TINI_KILL_PROCESS_GROUP=1]
    volumes: [logs:/climblab/logs, outputs:/climblab/outputs, /tmp/.X11-unix:/tmp/.X11-unix]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  logs:
  outputs:
