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
      - From your corpus to a paper: paper.md
      - challenge.md
  - How to:
      - Score predictions: scoring.md
      - Get a corpus: corpora.md
      - Import your own corpus: own-corpus.md
      - Train a system: running.md
      - Choose features: features.md
      - Write an extractor: plugins.md
      - Test under noise: robustness.md
      - Make tables and figures: analysis.md
      - Run the three papers' systems: papers.md
      - Browse the leaderboard: leaderboard.md
      - Set up and protect a challenge: hosting.md
      - Use a GPU or a cluster: cluster.md
      - Keep your results safe: store.md
  - Reference:
      - commands.md
      - Tasks and their keys: tasks.md
      - python.md
      - api.md
      - files.md
      - Metrics and tests: statistics.md
      - glossary.md
      - architecture.md
  - Measurements:
      - results.md
      - speed.md
