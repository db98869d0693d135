"""Fit on Fashion-MNIST, predict 10,000 images, and print the time and peak memory as JSON."""

import json
import sys
import time

import numpy as np
from benchmarks.timing import peak_megabytes
from data.fashion_mnist import load_fashion_mnist

from hamnet import ImageClassifier

method, count = sys.argv[1], int(sys.argv[2])
full = load_fashion_mnist()
started = time.perf_counter()
model = ImageClassifier(method).fit(full.train_images[:count], full.train_labels[:count])
fitted = time.perf_counter()
answers = model.predict(full.test_images)
row = {"method": method, "images": count}
row |= {"fit s": round(fitted - started, 1), "predict s": round(time.perf_counter() - fitted, 1)}
row["accuracy"] = round(100 * np.mean(answers == full.test_labels), 1)
print(json.dumps(row | {"peak MB": peak_megabytes()}))
