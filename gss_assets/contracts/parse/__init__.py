"""From a folder of YAML files to typed blocks, each with its file and line."""
