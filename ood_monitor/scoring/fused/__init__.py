"""Write a detector's arithmetic much as in numpy, and run all of it in one native call.

A step is some hundred operations on short vectors. numpy and ONNX Runtime each spend about a
microsecond on starting one, which is far more than the work. Here that takes nanoseconds.
"""
