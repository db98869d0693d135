"""`ImageClassifier`. A fit has four stages: training set → encoder → head → calibration.

`trainer.py` runs them, and `methods.py` says which encoder and head each method has.
"""
