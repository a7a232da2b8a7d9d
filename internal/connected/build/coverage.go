package build

import (
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/inspect/check"
)

// checkCoverage checks each inventory against a bundle, as a site will before it deploys.
func (b *builder) checkCoverage(manifest *bundle.Manifest) error {
	if b.Spec.Kubespray == nil {
		return nil
	}
	var failures []error
	for _, inventories := range b.Inventories() {
		report, err := check.Verified(manifest, b.Cache, b.Cache).Check(inventories, b.Vault)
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
