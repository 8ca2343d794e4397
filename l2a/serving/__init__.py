"""Students in production: writing an ONNX export, and opening one without torch."""
