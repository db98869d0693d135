"""Time the default on a folder, or on the arrays in an `.npz`. Save the model, and print JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from benchmarks.timing import best_time

from hamnet import ImageClassifier, load_folder

source, out = map(Path, sys.argv[1:])
if source.is_dir():
    folder = load_folder(source)
    images, labels, asked = folder.paths, folder.labels, folder.paths
else:
    images, labels, asked = map(np.load(source).get, ["images", "labels", "asked"])
started = time.perf_counter()
model = ImageClassifier().fit(images, labels)
fit, (predict, _) = time.perf_counter() - started, best_time(lambda: model.predict(asked))
model.save(out)
print(json.dumps({"fit": round(fit, 1), "predict": round(predict, 2)}))
