package scripts

import (
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"spec":          {run: (*script).spec},
		"mini":          {run: (*script).mini},
		"add-file":      {run: (*script).addFile, minArgs: 2},
		"add-files":     {run: (*script).addFiles, minArgs: 2},
		"add-image":     {run: (*script).addImage, minArgs: 1},
		"add-single":    {run: (*script).addSingle, minArgs: 2},
		"add-signature": {run: (*script).addSignature, minArgs: 1},
		"stop-upstream": {run: func(s *script, _ []string) { s.upstream().Close() }},
		"refuse":        {run: (*script).refuse},
		"requests":      {run: (*script).requests},
	})
}

const miniSpec = "kubespray: {source: kubespray}\ninventories: [hosts.ini]\ncontroller: false\n"

// upstream returns the script's simulated upstream, which starts when it is first needed.
func (s *script) upstream() *upstream.Server {
	if s.server == nil {
		s.server = upstream.Start()
		s.Defer(s.server.Close)
		s.Setenv("UPSTREAM", s.server.URL)
	}
	return s.server
}

func (s *script) spec(lines []string) {
	s.writeFile("spraycan.yaml", "name: prod\n"+s.lines(lines)+s.upstream().Spec())
}

func (s *script) mini([]string) {
	s.Check(mini.Write(s.MkAbs("kubespray"), s.upstream()))
	s.writeFile("hosts.ini", mini.Inventory)
	s.spec([]string{miniSpec})
	s.upstream().TakeRequests()
	s.Setenv("MINI", miniSpec)
	s.Setenv("NEWER", mini.Newer)
	s.Setenv("OLDER", mini.Older)
}

func (s *script) addFile(args []string) {
	content := args[1]
	if file, ok := strings.CutPrefix(content, "@"); ok {
		content = s.ReadFile(file)
	}
	s.Setenv("CHECKSUM", s.upstream().AddFile(args[0], []byte(content)))
}

func (s *script) addFiles(args []string) {
	for name, content := range s.filesIn(args[1]) {
		s.upstream().AddFile(args[0]+"/"+name, []byte(content))
	}
}

func (s *script) addImage(args []string) {
	digest, err := s.upstream().AddImage(args[0], args[1:]...)
	s.Check(err)
	s.Setenv("DIGEST", digest)
}

func (s *script) addSingle(args []string) {
	image, err := upstream.Image(args[0], args[1])
	s.Check(err)
	_, err = s.upstream().Push(args[0], image)
	s.Check(err)
}

func (s *script) addSignature(args []string) {
	layer := static.NewLayer([]byte(`{"critical":{}}`), "application/vnd.dev.cosign.simplesigning.v1+json")
	signature, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), layer)
	s.Check(err)
	_, err = s.upstream().Push(args[0], signature)
	s.Check(err)
}

func (s *script) refuse(args []string) {
	var faults []upstream.Fault
	if len(args) > 0 {
		refusal := upstream.Status(s.number(args[0]), "")
		for _, part := range args[1:] {
			faults = append(faults, upstream.On(part, refusal))
		}
	}
	s.upstream().Inject(faults...)
}

func (s *script) requests([]string) {
	out := s.Stdout()
	for _, request := range s.upstream().TakeRequests() {
		fmt.Fprintln(out, request)
	}
}
