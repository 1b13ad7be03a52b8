site_name: eyesets
# mkdocs_hooks.py gathers the pages from the whole repository, under their paths there.
# MkDocs still wants a docs_dir that does not hold this file, so it gets the theme's extra styles.
docs_dir: style
site_dir: ../site
hooks: [mkdocs_hooks.py]
watch: [., ../README.md, ../CHANGELOG.md]
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.sections, search.highlight]
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.magiclink
  - toc:
      permalink: true
      toc_depth: 4
      # Anchors are spelled as on GitHub, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            filters: ["!^_"]
            docstring_section_style: list
            separate_signature: true

nav:
  - Start here: README.md
  - Get a public dataset:
      - docs/public-datasets.md
      - Pathologic myopia:
          - PALM: palm/README.md
      - Glaucoma:
          - GAMMA: gamma/README.md
          - REFUGE: refuge/README.md
          - Drishti-GS: eyesets/catalogue/drishti/README.md
          - PAPILA: eyesets/catalogue/papila/README.md
      - Diabetic retinopathy:
          - APTOS 2019: eyesets/catalogue/aptos/README.md
          - DDR: eyesets/catalogue/ddr/README.md
          - DeepDRiD: eyesets/catalogue/deepdrid/README.md
          - EyePACS: eyesets/catalogue/eyepacs/README.md
          - IDRiD: eyesets/catalogue/idrid/README.md
          - IDRiD's lesions: eyesets/catalogue/idrid_lesions/README.md
          - Messidor-2: eyesets/catalogue/messidor2/README.md
      - Several diseases:
          - ODIR-5K: eyesets/catalogue/odir/README.md
          - RFMiD: eyesets/catalogue/rfmid/README.md
      - Vessels:
          - CHASE_DB1: eyesets/catalogue/chase/README.md
          - DRIVE: eyesets/catalogue/drive/README.md
          - HRF: eyesets/catalogue/hrf/README.md
          - LES-AV: eyesets/catalogue/les_av/README.md
          - RITE: eyesets/catalogue/rite/README.md
          - STARE: eyesets/catalogue/stare/README.md
      - OCT B-scans:
          - Kermany: eyesets/catalogue/kermany/README.md
  - Bring your own data: [docs/own-data.md, docs/recipes.md, docs/oct.md, docs/dataset-toml.md, docs/large-archives.md]
  - Check a build: [docs/check.md, docs/report.md]
  - Train: [docs/load.md, docs/resize.md, docs/train.md, docs/export.md]
  - Score: [docs/score.md, docs/compare.md, docs/metrics.md]
  - Share: [docs/publish.md, docs/privacy.md]
  - Add a dataset: [docs/add-a-dataset.md, docs/development.md]
  - Look things up:
      - docs/commands.md
      - docs/python.md
      - docs/file-formats.md
      - docs/built-folder.md
      - docs/performance.md
      - CHANGELOG.md
