"""The encoder of the patch methods: which small patterns occur where (Coates, Lee and Ng 2011).

views → filters → pooling → random features, unless the head learns a hidden layer of its own.
Start with `encoder.py`.
"""
