# Build it in a checkout with: rattler-build build --recipe packaging/conda --channel conda-forge
# A feedstock has the `url` and the `sha256` of a release in the place of `path`.
context:
  version: "0.1.0"

package:
  name: qmpi
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # For the licences of the crates that are linked in.
    - cargo vendor --locked --quiet crates
    - cargo install --locked --no-track --path qmpi-cli --root "$SRC_DIR/built"
    - built/bin/qmpi install --prefix "$PREFIX"
    - cp -r "$PREFIX/share/qmpi/python/qmpi" "$SP_DIR"
  dynamic_linking:
    # The command uses the libraries beside it only while they are those that it was built with.
    binary_relocation: false
  prefix_detection:
    ignore_binary_files: true

requirements:
  # There is no MPI here, because QMPI finds the program's own at run time.
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - ${{ compiler("rust") }}
  host:
    - python
  run:
    - python

tests:
  - python:
      imports: [qmpi]
      pip_check: false
  - script:
      - test "$(qmpi config --preload)" = "$PREFIX/lib/libqmpi.so"
      - qmpi tools profile

about:
  summary: Run MPI programs under several tools at once, and report
  license: MIT
  license_file: [LICENSE, "crates/*/LICENSE*"]
