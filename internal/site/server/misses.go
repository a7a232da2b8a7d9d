package server

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/address"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
)

var pythonProject = regexp.MustCompile(`^` + layout.PyPIIndexDir + `/([a-z0-9][a-z0-9._-]*)$`)

// record writes a miss down before its request is answered.
func (s *Server) record(r *http.Request, miss misses.Miss) {
	miss = miss.Redacted()
	miss.Last = time.Now().UTC()
	miss.Client = address.Host(r.RemoteAddr)
	s.metrics.misses.Inc()
	s.missLog.printf("miss: %s %s, from %s", miss.Kind, miss.Describe(), miss.Client)
	if err := s.misses.Record(miss); err != nil {
		s.missLog.warnf("a miss from %s is not recorded: %v", miss.Client, err)
	}
}

func (s *Server) saveMissesRegularly(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			s.saveMisses(s.misses.SaveIfDue)
		}
	}
}

func (s *Server) saveMisses(save func() error) {
	if err := save(); err != nil {
		s.missLog.warnf("the misses are not saved: %v", err)
	}
}

// fileMiss turns a path below /files/ back into a URL. The path does not tell the scheme.
func fileMiss(name, query string) misses.Miss {
	host, rest, ok := strings.Cut(name, "/")
	if !ok {
		return misses.Miss{}
	}
	upstream := "https://" + host + (&url.URL{Path: "/" + rest, RawQuery: query}).String()
	return misses.Miss{Kind: manifests.KindFile, Ref: upstream}
}

func pathMiss(sitePath string) misses.Miss {
	return misses.Miss{Kind: misses.KindPath, Ref: sitePath, Path: sitePath}
}

// repositoryMiss returns the miss for a name below a bundle's path. There is none for the optional
// files that package managers try on every run.
func repositoryMiss(b *site.Bundle, name string) misses.Miss {
	miss := pathMiss(layout.BundlePath(b.ID(), name))
	// pip looks for a newer pip unasked.
	if project := pythonProject.FindStringSubmatch(name); project != nil && project[1] != "pip" {
		miss.Kind = manifests.KindPython
		miss.Ref = project[1]
		return miss
	}
	if !isEssential(b, name) {
		return misses.Miss{}
	}
	return miss
}

// isEssential reports whether a client fails without this file of a repository.
func isEssential(b *site.Bundle, name string) bool {
	base := path.Base(name)
	extension := path.Ext(name)
	repository := layout.TopDir(name)
	switch repository {
	case layout.AptDir:
		_, hasInRelease := b.Paths[path.Join(path.Dir(name), "InRelease")]
		return extension == ".deb" || base == layout.KeyFile || base == "Release" && !hasInRelease
	case layout.RPMDir:
		return extension == ".rpm" || base == layout.KeyFile || base == "repomd.xml"
	case layout.PyPIDir:
		return extension == ".whl"
	case layout.ChartsDir, layout.GalaxyDir:
		return extension != ".prov" && base != "api" && name != repository
	}
	return false
}
