package debian

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// KubesprayPackages returns what real Ansible installs for kubespray v2.31.0 on Debian 12 with
// containerd, and what its optional settings add.
func KubesprayPackages(t testing.TB) (always, optional []string) {
	t.Helper()
	data, err := os.ReadFile(need.Shared(t, "kubespray/packages/v2.31.0.json"))
	require.NoError(t, err)
	var recorded struct {
		Targets []struct {
			OS       string
			Runtime  string `json:"container_manager"`
			Packages []struct{ Name string }
		}
		Optional []struct {
			OS   string
			Adds []string
		}
	}
	require.NoError(t, json.Unmarshal(data, &recorded))
	for _, target := range recorded.Targets {
		for _, p := range target.Packages {
			if target.OS == "debian-12" && target.Runtime == "containerd" {
				always = append(always, p.Name)
			}
		}
	}
	for _, setting := range recorded.Optional {
		if setting.OS == "debian-12" {
			optional = append(optional, setting.Adds...)
		}
	}
	require.NotEmpty(t, always)
	return always, optional
}
