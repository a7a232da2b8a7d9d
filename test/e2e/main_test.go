// Package e2e tests the spraycan binary from outside, with real clients as the judges.
package e2e

import (
	"testing"

	"github.com/spraycan/spraycan/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
