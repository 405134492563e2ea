site_name: condep
site_description: Model-free conditional dependence
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            separate_signature: true
            show_signature_annotations: true
            show_overloads: false
            merge_init_into_class: true
            filters: ["!^_"]
nav:
  - Getting started: index.md
  - Measure:
      - How much does x tell?: explained.md
      - Which columns matter?: importance.md
      - ξ and Chatterjee's correlation: coefficients.md
  - Test:
      - Which test?: which-test.md
      - With no model: ci-test.md
      - Panels and time series: dependent-rows.md
      - With a known law: crt.md
      - With a learnt law: fitted.md
      - With no conditioning: xi-test.md
      - By binning: binned.md
      - Small p-values: tails.md
      - The paper's claims: paper.md
  - Select and discover:
      - Feature selection: selection.md
      - Causal discovery: causal.md
  - Reduce and attribute:
      - Conditional covariance: covariance.md
      - Dimension reduction: sir.md
      - Sobol indices: sobol.md
  - Reference:
      - Data, threads and limits: inputs.md
      - Python API: api.md
      - Rust: rust.md
      - The built-in learner: learner.md
      - Coming from other tools: migrating.md
      - Benchmarks: benchmarks.md
      - Installing: install.md
      - Architecture: architecture.md
