version: 2
project_name: assay
builds:
  - main: ./cmd/assay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/assay/assay/internal/base/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*, deploy/**/*, schemas/*, scenarios.d/*.yaml]
checksum:
  name_template: checksums.txt
changelog:
  disable: true
