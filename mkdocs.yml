site_name: qjax
strict: true
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            heading_level: 3
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - concepts.md
  - selection.md
  - models.md
  - circuits.md
  - quantum-data.md
  - clustering.md
  - qaoa.md
  - interop.md
  - hardware.md
  - commands.md
  - tables.md
  - scaling.md
  - papers.md
  - performance.md
  - timings.md
  - file-format.md
  - limits.md
  - architecture.md
  - api.md
