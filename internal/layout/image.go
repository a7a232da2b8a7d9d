package layout

import (
	"errors"
	"fmt"

	"github.com/distribution/reference"

	"github.com/spraycan/spraycan/internal/secret"
)

// Image is a reference in the form that container runtimes resolve it to.
type Image struct {
	Registry   string // "docker.io", "example.org:5000"
	Repository string // "library/nginx"
	Tag        string // "latest" when the reference has neither tag nor digest
	Digest     string
}

// ParseImage reads a reference such as "nginx:1.27" or "quay.io/a/b:v1@sha256:…".
func ParseImage(s string) (Image, error) {
	named, err := reference.ParseNormalizedNamed(s)
	if errors.Is(err, reference.ErrReferenceInvalidFormat) {
		return Image{}, fmt.Errorf("image %q: %w; write one [HOST/]NAME[:TAG], with no scheme or space",
			secret.WithoutCredentials(s), err)
	}
	if err != nil {
		return Image{}, fmt.Errorf("image %q: %w", s, err)
	}
	image := Image{Registry: reference.Domain(named), Repository: reference.Path(named)}
	if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok {
		image.Tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		image.Digest = digested.Digest().String()
	}
	return image, nil
}

// Name is the registry and repository: "docker.io/library/nginx".
func (i Image) Name() string { return i.Registry + "/" + i.Repository }

// String is the whole reference, with nothing left implicit.
func (i Image) String() string {
	s := i.Name()
	if i.Tag != "" {
		s += ":" + i.Tag
	}
	if i.Digest != "" {
		s += "@" + i.Digest
	}
	return s
}
