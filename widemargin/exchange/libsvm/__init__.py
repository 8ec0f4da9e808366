"""LIBSVM's model files and svm-scale's range files, in both directions."""
