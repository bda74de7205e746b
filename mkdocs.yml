site_name: affectbench
site_description: A benchmark and leaderboard for emotion in the voice
site_dir: build/manual
use_directory_urls: false  # The pages then also open from the disk.
exclude_docs: "*.py*"

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another host.
extra_css: [manual.css]
markdown_extensions:
  - toc:
      permalink: true

hooks: [docs/reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [benchmark, .]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            separate_signature: true
            show_signature_annotations: true
            members_order: source
            line_length: 90
            filters: ["!^_"]
            merge_init_into_class: true

nav:
  - Home: index.md
  - Install: install.md
  - Tutorials:
      - your-extractor.md
      - paper.md
      - challenge.md
  - How to:
      - scoring.md
      - corpora.md
      - own-corpus.md
      - running.md
      - features.md
      - plugins.md
      - robustness.md
      - analysis.md
      - papers.md
      - leaderboard.md
      - hosting.md
      - cluster.md
      - store.md
  - Reference:
      - commands.md
      - tasks.md
      - python.md
      - api.md
      - files.md
      - statistics.md
      - glossary.md
      - architecture.md
  - Measurements:
      - results.md
      - speed.md
