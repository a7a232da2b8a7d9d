package scripts

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"registry-with-api": {run: (*script).registryWithAPI, minArgs: 1},
		"docker-registry":   {run: (*script).dockerRegistry, minArgs: 1},
		"push-image":        {run: (*script).pushImage, minArgs: 1},
		"cosign-sign":       {run: (*script).cosignSign, minArgs: 3},
	})
}

func (s *script) registryWithAPI(args []string) {
	server := httptest.NewServer(registry.New(registry.WithReferrersSupport(true), registry.Logger(log.New(io.Discard, "", 0))))
	s.Defer(server.Close)
	s.Setenv(args[0], server.Listener.Addr().String())
}

func (s *script) dockerRegistry(args []string) {
	address := s.user.FreeAddress()
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", s.MkAbs(args[0]), address)
	s.writeFile(args[0]+".yml", config)
	s.user.Start(s.user.Command("docker-registry", "serve", s.MkAbs(args[0]+".yml")), args[0]+".log")
	s.Setenv(args[0], address)
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		response, err := http.Get("http://" + address + "/v2/")
		if err == nil {
			s.Check(response.Body.Close())
			return
		}
		if time.Since(start) > time.Minute {
			s.Check(err)
		}
	}
}

func (s *script) pushImage(args []string) {
	tag, err := name.NewTag(args[0])
	s.Check(err)
	index, err := upstream.Index("app", "linux/amd64", "linux/arm64")
	s.Check(err)
	s.Check(remote.WriteIndex(tag, index))
	digest, err := index.Digest()
	s.Check(err)
	s.Setenv("DIGEST", digest.String())
}

func (s *script) cosignSign(args []string) {
	s.Setenv("COSIGN_PASSWORD", "")
	format := fmt.Sprint("--new-bundle-format=", args[0] == "bundle")
	offline := []string{"sign", "--yes", "--use-signing-config=false", "--tlog-upload=false", format, "--key", args[1]}
	s.Check(s.Exec("cosign", append(offline, args[2:]...)...))
}
