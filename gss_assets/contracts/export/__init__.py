"""From the metadata tables back to contracts."""
