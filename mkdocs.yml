site_name: tf_optzoo
site_description: Optimizers for Keras 3
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.magiclink
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # An optimizer's arguments are class attributes, so there is no signature to check its
            # `Args` against. For the same reason a table would call each of them required.
            docstring_options: {warnings: false}
            docstring_section_style: list
            extensions: [.ci/docstring_examples.py]
            filters: ["!^_"]
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - index.md
      - choosing.md
      - results.md
  - Guides:
      - training.md
      - memory.md
      - distribution.md
      - saving.md
      - other-methods.md
  - Migration:
      - from-keras.md
      - migration.md
      - migration-optimizers.md
      - migration-findings.md
  - Reference:
      - reference/optimizers.md
      - reference/shared.md
      - reference/wrappers.md
      - reference/clipping.md
      - reference/schedules.md
      - reference/losses.md
      - reference/tools.md
      - reference/addons.md
      - reference/parts.md
      - reference/hyperparameters.md
      - reference/migration.md
  - Design:
      - writing-an-optimizer.md
      - architecture.md
