package server

import (
	"net"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

var (
	// This is wider than ref.IsSecretName, as here a false match costs nothing.
	secretParameter = regexp.MustCompile(`(?i)((?:^|&)[^=&]*(?:token|sig|key|secret|pass|credential|auth)[^=&]*=)[^&]*`)
	pythonProject   = regexp.MustCompile(`^pypi/simple/([a-z0-9][a-z0-9._-]*)$`)
)

// recorder writes a miss down before its request is answered. Requests that arrive during one
// write share the next.
type recorder struct {
	queueMu, writeMu sync.Mutex
	queue            []site.Miss
}

func (c *recorder) add(s *site.Site, miss site.Miss) error {
	c.queueMu.Lock()
	c.queue = append(c.queue, miss)
	c.queueMu.Unlock()

	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.queueMu.Lock()
	batch := c.queue
	c.queue = nil
	c.queueMu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	return s.RecordMisses(batch)
}

func (s *Server) record(r *http.Request, now *snapshot, miss site.Miss) {
	miss.Last = time.Now().UTC()
	miss.Client, _, _ = net.SplitHostPort(r.RemoteAddr)
	s.metrics.misses.Inc()
	s.log.Printf("miss: %s %s, from %s", miss.Kind, miss.Describe(), miss.Client)
	if err := s.misses.add(now.site, miss); err != nil {
		s.log.Warnf("that miss is not recorded: %v", err)
	}
}

// fileMiss turns a path below /files/ back into a URL. The path does not tell the scheme.
func fileMiss(name, query string) site.Miss {
	host, rest, ok := strings.Cut(name, "/")
	if !ok {
		return site.Miss{}
	}
	address := "https://" + host + (&url.URL{Path: "/" + rest, RawQuery: secretParameter.ReplaceAllString(query, "${1}REDACTED")}).String()
	return site.Miss{Kind: manifests.KindFile, Ref: ref.WithoutCredentials(address)}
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
