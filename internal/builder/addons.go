package builder

import (
	"context"

	"github.com/spraycan/spraycan/internal/fault"
)

// planAddons runs once the clusters are planned. An addon joins the plan by include and carry.
func (b *Builder) planAddons(_ context.Context, _ *Plan) error {
	if len(b.spec.Addons) > 0 {
		return fault.Usage.Errorf("this spraycan cannot bundle addons; list their parts under extra")
	}
	return nil
}
