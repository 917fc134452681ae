# The manual's site. `tox -e docs` builds it with Zensical.
site_name: pytest-fairness
site_description: Bias checks for language models, prompts and applications, as pytest tests.
site_dir: build/site

theme:
  font: false  # The pages fetch nothing from other hosts.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # Headings get the anchors that GitHub gives them.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [.ci/griffe_runtime.py]
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              returns_named_value: false
              returns_multiple_items: false
              warn_missing_types: false
            members_order: alphabetical
            group_by_category: false
            filters: ["!^_"]
            inherited_members: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_source: false
            show_attribute_values: false
            show_overloads: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - how-to/screener.md
      - how-to/agent.md
      - how-to/conversation.md
      - how-to/ranker.md
      - how-to/nobody.md
      - how-to/chat-prompt.md
      - how-to/fine-tune.md
      - how-to/languages.md
      - how-to/ci.md
      - how-to/baselines.md
      - how-to/cost.md
      - how-to/migrating.md
  - Explanation:
      - explanation/verdicts.md
      - explanation/limits.md
      - explanation/glossary.md
      - explanation/calibration.md
      - explanation/reproductions.md
      - explanation/measured.md
      - explanation/real-cases.md
      - explanation/speed.md
      - explanation/architecture.md
  - Reference:
      - reference/options.md
      - reference/command-line.md
      - reference/case-files.md
      - reference/people.md
      - reference/counterfactuals.md
      - reference/languages.md
      - reference/models.md
      - reference/local-models.md
      - reference/hosted-models.md
      - reference/scorers.md
      - reference/reports.md
      - Checks:
          - reference/checks/index.md
          - reference/checks/audits.md
          - reference/checks/selection.md
          - reference/checks/replies.md
          - reference/checks/decisions.md
          - reference/checks/classifiers.md
          - reference/checks/consistency.md
          - reference/checks/realistic-use.md
          - reference/checks/generation.md
          - reference/checks/tasks.md
          - reference/checks/pronouns.md
          - reference/checks/likelihood.md
          - reference/checks/dialect.md
          - reference/checks/embeddings.md
          - reference/checks/table.md
      - reference/benchmark-data.md
      - reference/benchmark-licences.md
      - reference/red-teaming.md
      - reference/mitigation.md
      - Python API:
          - reference/api/index.md
          - reference/api/checks.md
          - reference/api/scorers.md
          - reference/api/strategies.md
          - reference/api/redteam.md
          - reference/api/mitigate.md
          - reference/api/plugin.md
  - contributing.md
