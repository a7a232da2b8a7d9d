package build

import (
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/inspect/check"
)

// prove checks each inventory against a bundle, as a site will before it deploys.
func (b *Builder) prove(manifest *bundle.Manifest) error {
	if b.spec.Kubespray == nil {
		return nil
	}
	var failures []error
	for _, inventories := range b.inventories() {
		report, err := check.Verified(manifest, b.cache, b.cache).Check(inventories, b.vault)
		if err == nil {
			err = report.Err()
		}
		if err != nil && len(inventories) > 0 {
			err = fmt.Errorf("%s: %w", inventories[0], err)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
