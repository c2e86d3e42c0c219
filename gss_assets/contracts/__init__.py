"""YAML contracts: validate, diff, apply and export."""
