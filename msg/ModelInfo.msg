string path
string sha256
string provider  # the one that ONNX Runtime really uses
