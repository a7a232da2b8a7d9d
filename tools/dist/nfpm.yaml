# The .deb and .rpm. Sources are relative to the tree that release.go stages.
name: spraycan
version: ${VERSION}
arch: ${ARCH}
maintainer: ${MAINTAINER}
section: admin
priority: optional
license: Apache-2.0
description: |-
  Take kubespray across an air gap
  spraycan works out everything that a kubespray release needs for an inventory,
  packs it into one signed tarball, and serves that inside the gap.
rpm:
  buildhost: localhost
contents:
  # Binaries of both architectures stay together, and off PATH.
  - {src: bin/*, dst: /usr/lib/spraycan/, file_info: {mode: 0755}}
  - {src: ../lib/spraycan/spraycan, dst: /usr/bin/spraycan, type: symlink, file_info: {mode: 0777}}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/, file_info: &plain {mode: 0644}}
  - {src: share/spraycan/*, dst: /usr/share/spraycan/, file_info: *plain}
  - {src: share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/, file_info: *plain}
  - {src: share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/, file_info: *plain}

  - {packager: deb, src: share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, file_info: *plain}
  - {packager: deb, src: share/doc/spraycan/LICENSE, dst: /usr/share/doc/spraycan/copyright, file_info: *plain}

  - {packager: rpm, src: share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, file_info: *plain}
  - {packager: rpm, src: share/doc/spraycan/LICENSE, dst: /usr/share/licenses/spraycan/LICENSE, type: license, file_info: *plain}
  - {packager: rpm, dst: /usr/lib/spraycan, type: dir}
  - {packager: rpm, dst: /usr/share/spraycan, type: dir}
  - {packager: rpm, dst: /usr/share/licenses/spraycan, type: dir}
