"""The notebooks' drawing code, a module for each, and their exercises' checks.

The notebooks import this package as `hamnet.study.course`. Nothing in it decides a result.
"""
