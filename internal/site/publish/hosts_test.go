package publish

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// hostRecorder answers every request itself.
type hostRecorder struct{ hosts []string }

func (r *hostRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.hosts = append(r.hosts, request.URL.Host)
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: request}, nil
}

func TestABucketAtAmazonIsAskedAtTheHostThatWasGiven(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_REGION", "us-east-2")
	for _, host := range []string{
		"s3.eu-west-1.amazonaws.com", "s3.dualstack.eu-west-1.amazonaws.com", "s3.cn-north-1.amazonaws.com.cn",
		"s3-fips.us-gov-west-1.amazonaws.com", "bucket.vpce-1a2b-3c4d.s3.eu-west-1.vpce.amazonaws.com",
	} {
		var network hostRecorder
		b, err := newBucket("https://"+host+"/files", false, &network)
		require.NoError(t, err)
		_, err = b.client.StatObject(t.Context(), b.name, "a", minio.StatObjectOptions{})
		require.Error(t, err)
		assert.Equal(t, []string{host}, network.hosts)
	}
}

func TestARegistrysTokenServiceMayBeOnAnotherPort(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"token": "granted"}`)
	}))
	defer tokens.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer granted" {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/jwt/auth",service="registry"`, tokens.URL))
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	r, err := newRegistry(server.URL, true, http.DefaultTransport)
	require.NoError(t, err)
	_, err = r.do(t.Context(), call{method: http.MethodHead, url: r.url("app/blobs/x"), repository: "app"}, http.StatusOK)
	assert.NoError(t, err)
}
