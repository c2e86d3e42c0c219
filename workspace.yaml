load_from:
  - python_module:
      module_name: gss_assets.definitions
      location_name: gss_assets.definitions
