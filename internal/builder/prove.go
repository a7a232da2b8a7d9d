package builder

import (
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/kit"
)

// prove checks each inventory against a bundle, as a site will before it deploys.
func (b *Builder) prove(manifest *bundle.Manifest) error {
	if b.spec.Kubespray == nil {
		return nil
	}
	if len(b.spec.Inventories) == 0 {
		_, err := kit.Check(manifest, b.cache, nil, b.vault)
		return err
	}
	var failures []error
	for _, inventory := range b.spec.Inventories {
		if _, err := kit.Check(manifest, b.cache, []string{b.spec.Path(inventory)}, b.vault); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", inventory, err))
		}
	}
	return errors.Join(failures...)
}
