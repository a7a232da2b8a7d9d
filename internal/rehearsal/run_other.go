//go:build !linux

package rehearsal

import (
	"context"

	"github.com/spraycan/spraycan/internal/fault"
)

// Run fails, as containers need Linux.
func Run(context.Context, Options) error {
	return fault.Usage.Errorf("a rehearsal runs Linux containers; copy the bundle to a Linux host or virtual machine")
}
