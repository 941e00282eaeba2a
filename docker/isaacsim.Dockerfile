FROM nvcr.io/nvidia/isaac-lab:3.0.0

USER 0
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libosmesa6 \
    && rm -rf /var/lib/apt/lists/*

COPY --chown=1000:1000 . /climblab
USER 1000
WORKDIR /climblab

# The image's first Python on PATH is built on Isaac Sim's own, which Kit needs, so .venv is too.
RUN UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 ./isaaclab.sh -p scripts/doctor.py --physics \
    && mkdir -p logs outputs

# As Isaac Lab's launcher does it: Isaac Sim's python.sh sets Kit up, and runs our Python with our packages first.
ENV PYTHONEXE=/climblab/.venv/bin/python \
    PYTHONPATH=/isaac-sim/python_packages:/isaac-sim/exts/isaacsim.simulation_app:/isaac-sim/kit/kernel/py:/isaac-sim/kit/plugins/bindings-python:/climblab/.venv/lib/python3.12/site-packages \
    MUJOCO_GL=osmesa
ENTRYPOINT ["/isaac-sim/python.sh"]
CMD ["scripts/doctor.py"]
