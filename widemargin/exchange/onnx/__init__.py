"""Models as ONNX graphs of plain operators in float64.

The SVM operators of ai.onnx.ml hold their numbers as float32, have no Laplacian kernel, and break
ties and couple probabilities in their own way.
"""
