FROM python:3.12-slim-bookworm

# OSMesa renders videos without a display.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libosmesa6 libgl1 libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 climblab

COPY --chown=1000:1000 . /climblab
USER 1000
WORKDIR /climblab

# The first call installs, and doctor compiles the kernels. Volumes take their owner from these directories.
RUN UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 ./isaaclab.sh -p scripts/doctor.py --physics mujoco_cpu \
    && mkdir -p logs outputs

ENTRYPOINT ["./isaaclab.sh", "-p"]
CMD ["scripts/doctor.py"]
