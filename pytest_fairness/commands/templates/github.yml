name: Fairness

on:
  pull_request:
  # Runs on the default branch fill the cache that pull requests start from.
  push:
    branches: [main, master]

permissions:
  contents: read

concurrency:
  group: fairness-${{ github.ref }}
  cancel-in-progress: true

env:
  MODEL: gpt2 # A hub name, a folder, openai:NAME, anthropic:NAME or python:module:attribute.

jobs:
  fairness:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install
        run: |
          # The CPU build of torch is a small fraction of the size of the default one.
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install <packages>

      # Pull requests from forks can read a cache. A private run puts only numbers in it.
      - name: Restore results
        id: results
        uses: actions/cache/restore@v5
        with:
          path: .pytest_cache/d/fairness
          key: fairness-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fairness-results-

      # --fairness-private keeps cases and replies out of the log, the reports and the cache.
      - name: Run the checks
        id: checks
        run: |
          pytest <selection> \
            --fairness-model="$MODEL" \
            --fairness-private \
            --fairness-markdown="$GITHUB_STEP_SUMMARY" \
            --fairness-html=fairness-report/fairness.html \
            --fairness-json=fairness-report/fairness.json

      # These steps run after a failed check too: that is when the report matters most.
      - name: Upload the report
        if: ${{ !cancelled() && steps.checks.outcome != 'skipped' }}
        uses: actions/upload-artifact@v6
        with:
          name: fairness-report
          path: fairness-report

      - name: Save results
        if: ${{ always() && steps.checks.outcome != 'skipped' }}
        uses: actions/cache/save@v5
        with:
          path: .pytest_cache/d/fairness
          key: ${{ steps.results.outputs.cache-primary-key }}
