"""Models as native, LIBSVM and ONNX files."""
