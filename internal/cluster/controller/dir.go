package controller

import (
	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/site"
)

// Dir returns this user's tools directory in a site. Root has its own where operators can write
// the shared one. The path is fit for PATH, as Python makes no virtualenv elsewhere.
func Dir(s *site.Site) (string, error) {
	if operators.Of(s.ToolsDir()).Outranked() || operators.Of(s.EnvironmentsDir()).Outranked() {
		return listpath.Safe(s.RootToolsDir())
	}
	return listpath.Safe(s.ToolsDir())
}
