"""Runs exported policies, on a robot or in MuJoCo, without torch or Isaac Lab."""

import os

# onnxruntime reads this at import. Without it, it enables telemetry and writes a device ID under ~/.cache.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
