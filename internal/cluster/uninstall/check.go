package uninstall

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/site"
)

// preparePurge fails if a run is going on, or, unless forced, if the site holds anything that
// cannot be made again. No run can begin until release is called.
func preparePurge(s *site.Site, force bool) (release func(), err error) {
	release, err = s.HoldRuns()
	if err != nil {
		return nil, err
	}
	err = environment.CheckNoRun(s)
	if err == nil && !force {
		err = refuseUsersFiles(s)
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("nothing is purged: %w", err)
	}
	return release, nil
}

func refuseUsersFiles(s *site.Site) error {
	inEnvironments, environmentsErr := environment.AllUsersFiles(s)
	inSite, siteErr := s.Strays()
	if err := errors.Join(environmentsErr, siteErr); err != nil {
		return err
	}
	files := slices.Concat(inEnvironments, inSite, controller.Strays(s.ToolsDir()), controller.Strays(s.RootToolsDir()))
	if len(files) > 0 {
		return environment.RefuseToDelete("the site", files)
	}
	return nil
}
