load_from:
  - python_module:
      module_name: cutline.assets.definitions
      attribute: definitions
      location_name: cutline
