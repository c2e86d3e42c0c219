"""Random lives of a dataset, each load compared with a model. docs/oracle.md says how to run and extend it."""
