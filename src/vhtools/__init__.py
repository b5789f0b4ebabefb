import os

# ONNX Runtime reports to Microsoft from the moment that it is imported, unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
