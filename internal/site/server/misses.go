package server

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

var pythonProject = regexp.MustCompile(`^pypi/simple/([a-z0-9][a-z0-9._-]*)$`)

// record writes a miss down before its request is answered.
func (s *Server) record(r *http.Request, miss site.Miss) {
	miss = miss.Redacted()
	miss.Last = time.Now().UTC()
	miss.Client = hostOf(r.RemoteAddr)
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
func fileMiss(name, query string) site.Miss {
	host, rest, ok := strings.Cut(name, "/")
	if !ok {
		return site.Miss{}
	}
	address := "https://" + host + (&url.URL{Path: "/" + rest, RawQuery: query}).String()
	return site.Miss{Kind: manifests.KindFile, Ref: address}
}

func bundleMiss(id string) site.Miss {
	return site.Miss{Kind: site.KindPath, Ref: "/bundles/" + id, Path: "/bundles/" + id}
}

// repositoryMiss returns no miss for the optional files that package managers try on every run.
func repositoryMiss(b *site.Bundle, name string) site.Miss {
	miss := bundleMiss(b.ID() + "/" + name)
	protocol, _, _ := strings.Cut(name, "/")
	base, extension := path.Base(name), path.Ext(name)
	var needed bool
	switch protocol {
	case "apt":
		_, signed := b.Paths[path.Join(path.Dir(name), "InRelease")]
		needed = extension == ".deb" || base == "key.asc" || base == "Release" && !signed
	case "rpm":
		needed = extension == ".rpm" || base == "key.asc" || base == "repomd.xml"
	case "pypi":
		// pip looks for a newer pip unasked.
		if project := pythonProject.FindStringSubmatch(name); project != nil && project[1] != "pip" {
			miss.Kind, miss.Ref = manifests.KindPython, project[1]
		}
		needed = miss.Kind == manifests.KindPython || extension == ".whl"
	case "charts", "galaxy":
		needed = extension != ".prov" && base != "api" && name != protocol
	}
	if !needed {
		return site.Miss{}
	}
	return miss
}
