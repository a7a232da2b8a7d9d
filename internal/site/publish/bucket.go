package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"gopkg.in/ini.v1"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	// partSize is the memory that one upload takes, for objects of up to maxParts such parts.
	partSize = 8 << 20
	maxParts = 10000
	// digestKey is the metadata by which a later run knows an object without reading it.
	digestKey = "Spraycan-Digest"
)

// bucket is an S3 bucket, or a prefix in one.
type bucket struct {
	client       *minio.Client
	base         *url.URL
	name, prefix string
}

func newBucket(location string, plainHTTP bool, network http.RoundTripper) (*bucket, error) {
	if rest, ok := strings.CutPrefix(strings.TrimSpace(location), "s3://"); ok {
		endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
		if endpoint == "" {
			return nil, errors.New("--bucket: s3:// names no server; " +
				"write https://HOST/BUCKET, or set AWS_ENDPOINT_URL")
		}
		location = strings.TrimRight(endpoint, "/") + "/" + rest
	}
	base, err := parseLocation(location, plainHTTP)
	if err != nil {
		return nil, fmt.Errorf("--bucket: %w", err)
	}
	b := &bucket{base: base}
	b.name, b.prefix, _ = strings.Cut(base.Path, "/")
	if err := s3utils.CheckValidBucketName(b.name); err != nil {
		return nil, fmt.Errorf("--bucket: %w; write https://HOST/BUCKET[/PREFIX]", err)
	}
	login, err := awsLogin()
	if err != nil {
		return nil, err
	}
	options := &minio.Options{
		Creds: login, Secure: base.Scheme == "https", Transport: network,
		Region: cmp.Or(s3utils.GetRegionFromURL(*base), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		// One more try saves the parts already sent. Beyond that, retry decides.
		MaxRetries: 2,
	}
	// For Amazon the library would make up a host of its own, which a firewall in the gap does not let through.
	if s3utils.IsAmazonEndpoint(*base) && !s3utils.IsS3ExpressBucket(b.name) {
		options.BucketLookup = minio.BucketLookupPath
	}
	b.client, err = minio.New(base.Host, options)
	if err != nil {
		return nil, err
	}
	b.client.SetS3EnableDualstack(strings.Contains(base.Host, ".dualstack."))
	return b, nil
}

// awsLogin reads only keys. The library's own reader would also run programs and call Amazon.
func awsLogin() (*credentials.Credentials, error) {
	const cure = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	id := strings.TrimSpace(os.Getenv("AWS_ACCESS_KEY_ID"))
	secret := strings.TrimSpace(os.Getenv("AWS_SECRET_ACCESS_KEY"))
	if id != "" && secret != "" {
		return credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), nil
	}
	if id != "" || secret != "" {
		return nil, fmt.Errorf("half of the bucket's login is missing; %s", cure)
	}
	name := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(os.Getenv("HOME"), ".aws", "credentials"))
	data, err := text.ReadFile(name, 1<<20)
	if err != nil {
		return nil, fmt.Errorf("no login for the bucket: %w; %s", err, cure)
	}
	file, err := ini.LoadSources(ini.LoadOptions{InsensitiveKeys: true, IgnoreInlineComment: true}, data)
	if err != nil {
		// Its message may quote a secret.
		return nil, fmt.Errorf("%s is not made of [profile] and `key = value` lines", name)
	}
	profile := file.Section(cmp.Or(os.Getenv("AWS_PROFILE"), "default"))
	id = profile.Key("aws_access_key_id").String()
	secret = profile.Key("aws_secret_access_key").String()
	if id == "" || secret == "" {
		return nil, fmt.Errorf("%s has no keys for the profile %q; choose another with AWS_PROFILE, or %s",
			name, profile.Name(), cure)
	}
	return credentials.NewStaticV4(id, secret, profile.Key("aws_session_token").String()), nil
}

func (b *bucket) describe() (kind, location string) { return "bucket", b.base.String() }

func (b *bucket) ping(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if statusOf(err) == http.StatusForbidden {
		return fmt.Errorf("%w; check the AWS keys, AWS_REGION and this host's clock, "+
			"and that the keys may list, read and write the bucket", err)
	}
	if err == nil && !exists {
		return fmt.Errorf("the server has no bucket %q; create it, and let the nodes read it", b.name)
	}
	return err
}

func (b *bucket) fill(ctx context.Context, j *job) { j.fillTree(ctx, b) }

func (b *bucket) key(place string) string { return path.Join(b.prefix, place) }

func (b *bucket) label(it item) string { return it.place }

func (b *bucket) placeFor(name, query string, isParent bool) (string, error) {
	if isParent {
		// Amazon's could, but a server that keeps objects in a file system takes whichever comes first.
		return "", errors.New("other files lie below its path, and not every bucket can hold both; " +
			"serve files from the site, or from a directory")
	}
	if query != "" {
		return "", errors.New("only its query tells it from another file, and a bucket ignores queries; " +
			"serve files from the site, or from a directory")
	}
	return name, nil
}

func (b *bucket) check(ctx context.Context, it item, thorough bool) (state, error) {
	info, err := b.client.StatObject(ctx, b.name, b.key(it.place), minio.StatObjectOptions{})
	switch {
	case statusOf(err) == http.StatusNotFound:
		return absent, nil
	case err != nil:
		return absent, err
	case info.Size != it.blob.Size:
		return different, nil
	case !thorough && info.UserMetadata[digestKey] == it.blob.Digest:
		return same, nil
	}
	content, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(it.place), minio.GetObjectOptions{})
	if err != nil {
		return absent, err
	}
	defer content.Close()
	return compare(content, it.blob)
}

// checkReplaceable goes by the metadata, which an object loses when somebody else writes it.
func (b *bucket) checkReplaceable(ctx context.Context, it item, _ map[string]bool) error {
	info, err := b.client.StatObject(ctx, b.name, b.key(it.place), minio.StatObjectOptions{})
	if err != nil {
		return err
	}
	published := info.UserMetadata[digestKey]
	isDamaged := published == it.blob.Digest
	mayChange := isShortPath(it.place) || isGenerated(it.place)
	if isDamaged || published != "" && mayChange {
		return nil
	}
	return errOccupied
}

func (b *bucket) upload(ctx context.Context, it item, content io.Reader) error {
	_, err := b.client.PutObject(ctx, b.name, b.key(it.place), content, it.blob.Size, minio.PutObjectOptions{
		ContentType: contentType(it.place), UserMetadata: map[string]string{digestKey: it.blob.Digest},
		PartSize: uint64(max(partSize, it.blob.Size/maxParts+1)), SendContentMd5: true,
	})
	return err
}

func (b *bucket) link(ctx context.Context, it item, from string) error {
	_, err := b.client.CopyObject(ctx, minio.CopyDestOptions{
		Bucket: b.name, Object: b.key(it.place),
		ReplaceMetadata: true, ContentType: contentType(it.place),
		UserMetadata: map[string]string{digestKey: it.blob.Digest},
	}, minio.CopySrcOptions{Bucket: b.name, Object: b.key(from)})
	return err
}

// contentType marks only the pages that pip reads. Upstream's files are never pages of this origin.
func contentType(place string) string {
	if repositoryOf(place) != "" && path.Base(place) == layout.DirectoryPage {
		return "text/html; charset=utf-8"
	}
	// This is S3's own default. With application/octet-stream, SeaweedFS would guess the type.
	return "binary/octet-stream"
}
