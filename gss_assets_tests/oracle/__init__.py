"""Random lives of a dataset, each load compared with a model. CONTRIBUTING.md says how to run and extend it."""
