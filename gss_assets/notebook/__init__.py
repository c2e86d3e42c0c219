"""The gss-bi-udfs interface, as facades over planning, metadata and engines."""
